//! The commands of docs/tutorial.md, as they stand there.

use std::path::Path;

use crate::{
    project::Project,
    support::{BINARY, command, run},
};

#[test]
fn the_tutorial_works_as_written() {
    let (project, page) = (Project::new(), include_str!("../../../../docs/tutorial.md"));
    let path =
        format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let blocks = page.split("```console").skip(1).map(|rest| rest.split("```").next().unwrap());
    for entry in blocks.flat_map(|block| block.split("\n$ ").skip(1)) {
        let end = entry.find("\nEND").map(|at| at + "\nEND".len()).or(entry.find('\n'));
        let (line, shown) = entry.split_at(end.unwrap_or(entry.len()));
        let ran = run(command("sh").args(["-c", line]).current_dir(&project.dir).env("PATH", &path));
        assert_eq!(ran.status != Some(0), line.ends_with("# fails"), "{line}\n{}{}", ran.stdout, ran.stderr);
        shown.lines().fold(ran, |ran, line| ran.says(line.trim()));
    }
    assert!(project.read("dist/loongsmith-release.json").contains("0001-Accept-LoongArch"));
}
