//! `patch` is killed before each of its renames in turn, by strace, and run again.

use crate::project::Project;

/// Every file of the port, with its mode and checksum.
fn listing(project: &Project, port: &str) -> String {
    project.sh(&format!("cd {port}; find . -type f -printf '%m ' -exec sha256sum {{}} ';' | sort"))
}

/// Returns whether there was such a rename. `arguments` are for `sh`.
fn kill_at(project: &Project, call: &str, number: u32, arguments: &str) -> bool {
    let strace = format!("strace -o /dev/null -e trace={call} -e inject={call}:signal=KILL:when={number}");
    let status =
        project.sh(&format!(r#"{strace} "$LOONGSMITH" {arguments} >/dev/null && echo 0 || echo $?"#));
    assert!(status == "0" || status == "137", "{call} {number}: {status}");
    status == "137"
}

/// `work` lies in `dir`.
fn survives_every_kill(dir: &str) {
    let (project, elsewhere) = (Project::hello(), tempfile::tempdir_in(dir).unwrap());
    let work = elsewhere.path().join("work").display().to_string();
    project.run(&format!("shell ./hello --workspace {work} -- true")).exits(0);
    project.sh(&format!(
        "chmod 664 hello/port.toml; echo 'int x;' >>{work}/ports/hello/build/hello.c; cp -a hello before; cp -a {work} {work}.before"
    ));
    let (patch, original) = (format!("patch ./hello -m X --workspace {work}"), listing(&project, "hello"));
    let said = project.run(&patch).exits(0).stdout;
    let (clean, mut kills) = (listing(&project, "hello"), 0);
    assert!(clean.contains("664 "), "{clean}");
    // strace counts each call by itself, and not every architecture has all three.
    for call in ["?rename", "?renameat", "?renameat2"] {
        for number in 1.. {
            project.sh(&format!("rm -r hello {work}; cp -a before hello; cp -a {work}.before {work}"));
            if !kill_at(&project, call, number, &patch) {
                break;
            }
            kills += 1;
            for file in
                listing(&project, "hello").lines().filter(|file| !file.contains(".loongsmith-partial-"))
            {
                assert!(clean.contains(file) || original.contains(file), "{call} {number}: {file}");
            }
            assert_eq!(project.run(&patch).exits(0).stdout, said, "{call} {number}");
            assert_eq!(listing(&project, "hello"), clean, "{call} {number}");
            project.run(&patch).exits(2).says("nothing is edited");
        }
    }
    assert!(kills >= 5, "{kills}");
}

#[test]
fn with_the_workspace_beside_the_port() {
    survives_every_kill("/tmp");
}

#[test]
fn with_the_workspace_on_another_file_system() {
    survives_every_kill("/dev/shm");
}
