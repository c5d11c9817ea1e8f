//! Every command reads the same archives, and refuses the same damaged ones.

use crate::{
    project::Project,
    support::{loongsmith, run},
};

#[test]
fn every_command_gives_the_same_answer() {
    let lab = loongsmith_testkit::Lab::new(&[
        "bzip2",
        "cpio",
        "python3-jsonschema",
        "python3-wheel",
        "rpm",
        "xz-utils",
        "zip",
        "zstd",
    ]);
    lab.sh(include_str!("archives.sh"));
    let project = Project::new();
    for (directory, count) in [("good", 14), ("bad", 17)] {
        let files: Vec<_> =
            lab.path(directory).read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
        assert_eq!(files.len(), count);
        for (index, file) in files.iter().enumerate() {
            let (file, port) = (file.to_str().unwrap(), format!("{directory}{index}"));
            let checksum = loongsmith_base::Sha256::of_file(file.as_ref()).unwrap();
            project.port(&port, &format!("[[source]]\nurl = 'file://{file}'\nsha256 = '{checksum}'\n"));
            let answers = [
                run(&mut loongsmith(["audit", file])),
                run(&mut loongsmith(["scan", file])),
                project.run(&format!("prepare ./{port} --offline")),
                project.run(&format!("init {file} --out {port}-draft")),
            ];
            if directory == "good" {
                for answer in answers {
                    answer.exits(0);
                }
                for name in ["文 件.c", "twin.c"] {
                    assert!(
                        project.read(&format!("work/ports/{port}/source/{name}")).starts_with("int main"),
                        "{file}"
                    );
                }
            } else {
                let [audit, scan, prepare, init] = answers;
                audit.exits(2).says("error[unreadable]");
                scan.exits(2).says("cannot read");
                prepare.exits(1).says("cannot unpack");
                init.exits(2).says("cannot unpack");
            }
        }
    }
}

#[test]
fn a_recipe_in_utf_16_is_refused_with_the_fix() {
    let project = Project::hello();
    let recipe = format!("\u{feff}{}", project.read("hello/port.toml"));
    project.write("hello/port.toml", recipe.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    project.run("prepare ./hello").exits(2).says("port.toml` is not UTF-8 text; save the file as UTF-8");
}
