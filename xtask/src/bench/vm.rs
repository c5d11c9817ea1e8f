//! A trivial run in the vm, against QEMU by hand booting the same kernel to BusyBox and powering off.

use std::{
    path::Path,
    process::Command,
    time::{Duration, Instant},
};

use loongsmith_testkit::{Lab, cache, debian_package};

use crate::Result;

const ROUNDS: usize = 5;
const TARGET: Duration = Duration::from_secs(10);

const BY_HAND: &str = "qemu-system-loongarch64 -M virt -cpu la464,lasx=off -m 4G -nographic -nic none -no-reboot \
                       -kernel vmlinuz -initrd initrd \
                       -append 'console=ttyS0 quiet panic=-1 initcall_blacklist=i8042_init' </dev/null";

pub fn run(binary: &Path) -> Result {
    let lab = Lab::new(&["qemu-system-misc"]);
    lab.write("a.c", "#include <stdio.h>\nint main(void) { puts(\"greetings\"); }");
    lab.sh("loongarch64-linux-gnu-gcc a.c");
    let mut ours = Command::new(binary);
    ours.args(["run", "--on", "vm", "--", "./a.out"]).current_dir(lab.dir());
    // The first run downloads the kernel.
    time(&mut ours)?;

    std::fs::copy(debian_package("busybox-static:loong64").join("usr/bin/busybox"), lab.path("busybox"))?;
    lab.write("init", "#!/busybox sh\necho greetings\n/busybox poweroff -f\n");
    std::os::unix::fs::symlink(cache().dir(), lab.path("cache"))?;
    lab.sh(r#"cp "$(ls -t cache/unpacked/*/usr/lib/modules/*/vmlinuz | head -1)" .; chmod +x init
              printf 'init\nbusybox\n' | qemu-loongarch64 ./busybox cpio -o -H newc >initrd"#);

    let (mut runs, mut boots) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        runs.push(time(&mut ours)?);
        boots.push(time(&mut lab.command(BY_HAND))?);
    }
    let [run, boot] = [runs, boots].map(|mut times| {
        times.sort();
        times[ROUNDS / 2]
    });
    println!(
        "a trivial run: {run:.1?} (median of {ROUNDS}), {:.2} times a bare boot by hand ({boot:.1?})",
        run.div_duration_f64(boot)
    );
    if run < TARGET { Ok(()) } else { Err(format!("the target is under {TARGET:?}").into()) }
}

fn time(command: &mut Command) -> Result<Duration> {
    let began = Instant::now();
    let output = command.output()?;
    if !output.status.success() || !String::from_utf8_lossy(&output.stdout).contains("greetings") {
        return Err(format!("{command:?} did not greet:\n{}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(began.elapsed())
}
