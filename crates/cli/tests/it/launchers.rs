//! ccache and distcc in front of the compiler.

use std::{
    net::{TcpListener, TcpStream},
    time::Duration,
};

use loongsmith_toolchain::{Mount, Toolchain, ToolchainSpec, View};

use crate::{project::Project, support::run};

/// Neither launcher takes a command that also links.
fn project() -> Project {
    let project = Project::hello();
    project.write("hello/src/Makefile", "hello: hello.o\n");
    project
}

#[test]
fn ccache_serves_a_second_workspace_and_never_another_profile() {
    let project = project();
    let hits = |words: &str| {
        let mut command = project.command(&format!("build ./hello {words}"));
        run(command
            .env("CCACHE_DIR", project.path("ccache"))
            .env("CCACHE_STATSLOG", "/loongsmith/ccache/log"))
        .exits(0);
        project.sh("touch ccache/log; grep -c direct_cache_hit ccache/log || true")
    };
    assert_eq!(hits("--launcher ccache"), "0");
    assert_eq!(hits("--workspace plain"), "0");
    assert_eq!(hits("--launcher ccache --workspace wide --profile la464-lasx"), "0");
    assert_eq!(hits("--launcher ccache --workspace second"), "1");
    assert_eq!(
        project.sum("second/ports/hello/prefix/bin/hello"),
        project.sum("plain/ports/hello/prefix/bin/hello")
    );
}

#[test]
fn distcc_compiles_on_a_real_server() {
    let project = project();
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let build = |words: &str| {
        run(project.command(words).env("DISTCC_HOSTS", address.to_string()).env("DISTCC_FALLBACK", "0"))
    };
    build("build ./hello --launcher distcc").exits(1).says("Connection refused");

    let toolchain =
        Toolchain::open(loongsmith_testkit::cache(), &ToolchainSpec::Managed, &["distcc".to_owned()])
            .unwrap();
    let mut sandbox = toolchain.sandbox(View::Closed);
    sandbox.network = true;
    sandbox.mounts.push(Mount::writable(&project.dir, "/loongsmith"));
    let words = "distccd --daemon --no-detach --listen 127.0.0.1 --allow 127.0.0.1 --enable-tcp-insecure --log-file /loongsmith/log --log-level info";
    let mut server = sandbox
        .command(words.split(' ').chain(["--port", &address.port().to_string()]))
        .unwrap()
        .spawn()
        .unwrap();
    while TcpStream::connect(address).is_err() {
        assert!(server.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(50));
    }
    let remote = build("build ./hello --launcher distcc --workspace remote");
    server.kill().and_then(|()| server.wait()).unwrap();
    remote.exits(0);
    assert!(project.read("log").contains("COMPILE_OK"), "{}", project.read("log"));
    build("build ./hello --workspace local").exits(0);
    assert_eq!(
        project.sum("remote/ports/hello/prefix/bin/hello"),
        project.sum("local/ports/hello/prefix/bin/hello")
    );
    build("build ./hello --launcher distcc --offline").exits(2).says("distcc needs the network");
}
