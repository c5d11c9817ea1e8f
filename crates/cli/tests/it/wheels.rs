//! The wheel driver, and the Python of checks and of `run`.

use crate::{
    drivers::HALF,
    project::Project,
    support::{loongsmith, run},
};

const SETUPTOOLS: &str = r#"
{ file = "setuptools-84.2.1-py3-none-any.whl", sha256 = "ca140b45d5325a9478f880e351484f62fef15f336462e449ca0c03c873d589c2" },
{ file = "cython-3.3.2-py3-none-any.whl", sha256 = "93ebae3f7d1cd0ce5e49cdc8df2e83c54596fe2f1971767738efb78f43e4032b" },
"#;
const PYTEST: &str = r#"
{ file = "pytest-9.2.0-py3-none-any.whl", sha256 = "07acdcf88ec174f907dc01af70bf52d49b014bbab03faeeade31c96b18c2e588" },
{ file = "iniconfig-2.3.1-py3-none-any.whl", sha256 = "9121e2c1fdb355232495be3194c8dfe87ccc2d5dee45947b78e68f499790d7a7" },
{ file = "packaging-26.4-py3-none-any.whl", sha256 = "81383611a09c1bc0b08b76e0fd5829d7c6824c65b27a6aee339da133f4233ea2" },
{ file = "pluggy-1.7.0-py3-none-any.whl", sha256 = "7dd7b0d8832ba3cb632c306926ded123429211b83641b35dc5c41ad2d34f9bec" },
{ file = "pygments-2.21.1-py3-none-any.whl", sha256 = "25abec17e464ad42ce80606a0f2f9d9097c59868e168ec41f28620c1d74f15e6" },
"#;
const WHEEL: &str = "demo-1-cp313-cp313-manylinux_2_36_loongarch64.whl";

const SETUP: &str = r#"
import platform
from Cython.Build import cythonize
from setuptools import Extension, setup
assert platform.machine() == "loongarch64"
extension = Extension("demo.core", ["core.pyx"], libraries=["half"], runtime_library_dirs=["/loongsmith/ports"])
import sys
sys.path.append("elsewhere")
setup(name="demo", version="1", packages=[], ext_modules=cythonize([extension]))
"#;
const CORE: &str =
    "from halves cimport half\nanswer = 2 * half()\nDEF MACHINE = UNAME_MACHINE\nmachine = MACHINE\n";
const TESTS: &str = r#"
import importlib.util, pytest
def test_answer():
    from demo import core
    assert (core.answer, core.machine) == (42, "loongarch64")
def test_nothing_of_the_build_is_there():
    assert not importlib.util.find_spec("setuptools")
def test_skipped():
    pytest.skip()
@pytest.mark.parametrize("case", range(9))
def test_sampled(case):
    pass
def test_unwanted():
    assert False
def test_broken():
    assert False
"#;

fn demo(project: &Project, exclude: &str) {
    let recipe = format!(
        "build-depends = ['cpython', '../half']\n[[step]]\ndriver = 'wheel'\nrequires = [{SETUPTOOLS}]\n\
         [[output]]\npath = '*.whl'\n\
         [[check]]\nname = 'suite'\npython = true\nrequires = [{PYTEST}]\nsetup = 'cp \"$SRC/test_demo.py\" .'\n\
         run = '\"$RUNNER\" \"$PYTHON\" -m pytest -p loongsmith_pytest --assert=plain --most-cases 3 -k \"not unwanted\" || true'\nexclude = [{exclude}]"
    );
    let pyproject =
        "[build-system]\nrequires = ['setuptools>=77', 'Cython']\nbuild-backend = 'setuptools.build_meta'\n";
    project.port_with(
        "demo",
        &recipe,
        &[
            ("pyproject.toml", pyproject),
            ("setup.py", SETUP),
            ("core.pyx", CORE),
            ("elsewhere/halves.pxd", "cdef extern from 'half.h':\n    int half()\n"),
            ("test_demo.py", TESTS),
        ],
    );
}

/// One test, since each workspace has to assemble its own Python.
#[test]
fn a_wheel_is_built_checked_released_and_rebuilt() {
    let project = Project::on_debian();
    project.port_with("half", HALF, &[("half.c", "int half(void) { return 21; }\n")]);
    demo(&project, "");
    // The script's status is 0, so it is the plugin that reports the failure.
    project.run("test ./demo").exits(1).says("test_demo.py::test_broken");
    demo(&project, "{ test = 'test_demo.py::test_broken', reason = 'it is meant to fail' }");
    project.run("release ./demo --out out").exits(0);
    assert!(project.path("out").join(WHEEL).is_file() && !project.path("out/lib").exists());
    let manifest = project.manifest("out");
    let record = &manifest["ports"][2];
    assert_eq!((&record["checks"][0]["passed"], &record["checks"][0]["skipped"]), (&5.into(), &3.into()));
    assert!(record["downloads"][0]["name"].as_str().unwrap().starts_with("setuptools-"));
    assert!(!manifest["requires"]["libraries"].to_string().contains("half"));

    // The target's own pip takes the release, and what it installs works without any port's libraries.
    let python = |with: &str, arguments: &[&str]| {
        run(project.command(&format!("run -q --with {with} -- python3.13")).args(arguments))
    };
    python(
        "cpython",
        &["-m", "pip", "--isolated", "install", "--no-index", "--find-links=out", "--target=site", "demo"],
    )
    .exits(0);
    let show = "from demo.core import answer; print(answer)";
    assert_eq!(
        python("cpython", &["-c", &format!("import sys; sys.path.append('site'); {show}")]).stdout,
        "42\n"
    );
    python("cpython", &["-c", show]).exits(1).says("ModuleNotFoundError");
    assert_eq!(python("./demo", &["-c", show]).exits(0).stdout, "42\n");
    run(loongsmith(["verify", "--rebuild", "--offline"]).arg(project.path("out")))
        .exits(0)
        .says("the same bytes");

    // Its code would pass the audit for this profile.
    project.port_with("copy", &format!("[[output]]\npath = '{WHEEL}'\nfrom = '{WHEEL}'"), &[]);
    fs_err::copy(project.path("out").join(WHEEL), project.path("copy/src").join(WHEEL)).unwrap();
    project.run("build ./copy").exits(0);
    project
        .run("release ./copy --profile=la664-lasx --skip-checks --out mixed --workspace other")
        .exits(1)
        .says("was built for la464-lsx, not for la664-lasx");

    // Nor may the driver finish it again under another profile's name.
    let recipe = "build-depends = ['cpython']\n[[step]]\ndriver = 'wheel'\nbuilt = '*.whl'\n[[output]]\npath = '*.whl'";
    project.port_with("copy", recipe, &[]);
    project
        .run("build ./copy --profile=la664-lasx --workspace other")
        .exits(1)
        .says("was built for la464-lsx");

    let recipe = "build-depends = ['cpython']\n[[step]]\ndriver = 'wheel'\n[[output]]\npath = '*.whl'";
    project.port_with(
        "unpinned",
        recipe,
        &[("pyproject.toml", "[build-system]\nrequires = ['flit-core']\n")],
    );
    project.run("build ./unpinned").exits(1).says("flit-core");
}

const NEEDY_SETUP: &str = r#"
import os
from setuptools import Extension, setup
os.makedirs("needy/lib", exist_ok=True)
assert not os.system("echo 'int h(void) { return 7; }' | $CC -shared -xc - -o needy/lib/libh.so")
own = [os.path.abspath("needy/lib")]
core = Extension("needy.core", ["core.c"], libraries=["h"], library_dirs=own, runtime_library_dirs=own)
# Questions to the compiler, and a source that compiles at the second attempt.
assert os.system("$CC probe.c -o probe") and os.system("$CC -c fast.c -o /dev/null")
assert os.system("echo '#include <no.h>' >conftest.c; $CC -c conftest.c")
assert not os.system("$CC -mavx2 -c retried.c || $CC -c retried.c")
# The wrapper itself refuses this one.
assert os.system("$CC -march=native -shared speed.c -o needy/speed.so")
fast = Extension("needy.fast", ["fast.c"], optional=True)
unlinked = Extension("needy.unlinked", ["unlinked.c"], libraries=["absent"], optional=True)
setup(packages=["needy"], package_data={"needy": ["lib/*"]}, ext_modules=[core, fast, unlinked])
"#;
const NEEDY_CORE: &str = r#"
#include <Python.h>
int h(void);
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "core"};
PyMODINIT_FUNC PyInit_core(void) { return h() == 7 ? PyModule_Create(&module) : NULL; }
"#;

#[test]
fn a_new_port_ships_what_its_wheel_needs() {
    let project = Project::on_debian();
    project.write(
        "needy/pyproject.toml",
        "[project]\nname = 'needy'\nversion = '1'\ndependencies = ['iniconfig; platform_machine == \"loongarch64\"', 'six; platform_machine != \"loongarch64\"']\n",
    );
    project.write("needy/setup.py", NEEDY_SETUP);
    project.write("needy/needy/__init__.py", "import iniconfig\n");
    project.write("needy/core.c", NEEDY_CORE);
    project.write("needy/fast.c", "#include <immintrin.h>\n");
    project.write("needy/probe.c", "#include <immintrin.h>\nint main(void) {}\n");
    for source in ["retried", "speed", "unlinked"] {
        project.write(&format!("needy/{source}.c"), "int f(void) { return 1; }\n");
    }
    project.run("init needy").exits(0);
    let lost = project.run("build ./needy").exits(1).says("lacks `needy.fast`, `needy.unlinked`, `speed.c`:");
    assert!(!lost.stderr.contains("kind = "));
    let absent = ["needy.fast", "needy.unlinked", "speed.c"]
        .map(|name| format!("{{ extension = '{name}', reason = 'x86 only' }}"));
    project.replace(
        "needy/port.toml",
        "driver = \"wheel\"",
        &format!("driver = 'wheel'\nabsent = [{}]", absent.join(", ")),
    );
    project.run("release ./needy --out out").exits(0).says("may lack `needy.fast`: x86 only");
    project
        .run("verify out")
        .exits(0)
        .says("may lack `speed.c`: x86 only")
        .says("2 wheels are met for Python 3.13");
    project.sh("ls out/iniconfig-*.whl");

    project.write("pure/setup.py", "from setuptools import setup\nsetup(name='pure', version='1')\n");
    project.run("init pure").exits(0);
    project.run("build ./pure").exits(0);
    project.replace("pure/port.toml", "kind = \"data\"", "");
    project.run("build ./pure").exits(1).says("fallen back to pure Python");

    // Checks and `run` get an environment only if it is complete on the target.
    published(
        &project,
        "a",
        &[("a-1", "Requires-Dist: absent; platform_machine == 'loongarch64'")],
        "build-depends = ['cpython']",
    );
    project.run("run --with ./a -- python3 -c pass").says("there is no wheel of absent");
}

#[test]
fn a_wheel_stops_before_its_dependencies_without_a_binfmt_handler() {
    let project = Project::on_debian();
    project.port_with("half", HALF, &[("half.c", "#error never compiled\n")]);
    project.port_with(
        "demo",
        "build-depends = ['../half']\n[[step]]\ndriver = 'wheel'\n[[output]]\npath = '*.whl'",
        &[],
    );
    run(project.command("build ./demo").env("LOONGSMITH_BINFMT", "off"))
        .exits(2)
        .says("no binfmt handler")
        .says("Linux 6.7");
}

#[test]
fn a_wheel_needs_a_python_and_pure_requirements() {
    let project = Project::new();
    project.port_with("bare", "[[step]]\ndriver = 'wheel'\n[[output]]\npath = '*.whl'", &[("setup.py", "")]);
    project.run("build ./bare").exits(2).says("build-depends = [\"cpython\"]");
    let native = format!("{{ file = 'a-1-cp313-cp313-linux_x86_64.whl', sha256 = '{}' }}", "0".repeat(64));
    project.port_with("native", &format!("[[step]]\ndriver = 'wheel'\nrequires = [{native}]"), &[]);
    project.run("build ./native").exits(2).says("is not a pure Python wheel");
}

#[test]
fn a_published_wheel_is_released_with_the_licence_inside_it() {
    let recipe = SETUPTOOLS.lines().nth(1).unwrap().replace("{ ", "{ pypi = 'setuptools', unpack = false, ");
    let output = "[[output]]\npath = 'setuptools-84.2.1-py3-none-any.whl'\nfrom = 'setuptools-84.2.1-py3-none-any.whl'\nkind = 'data'";
    let project = Project::on_debian();
    project.port("pure", &format!("source = [{recipe}]\n{output}"));
    project.run("release ./pure --out out --skip-checks").exits(0);
    let folder = "out/records/licences/ports/pure/setuptools-84.2.1-py3-none-any/setuptools-84.2.1.dist-info";
    assert!(project.read(&format!("{folder}/licenses/LICENSE")).contains("Permission is hereby granted"));
    let manifest: serde_json::Value =
        serde_json::from_str(&project.read("out/loongsmith-release.json")).unwrap();
    assert_eq!(manifest["licences"]["missing"], serde_json::json!([]));
}

#[test]
fn a_wheel_that_is_built_already_takes_no_backend_settings() {
    let project = Project::new();
    project.port_with("both", "[[step]]\ndriver = 'wheel'\nbuilt = '*.whl'\nargs = ['a=b']", &[]);
    project.run("build ./both").exits(2).says("calls no backend");
    project.port_with("make", "[[step]]\ndriver = 'make'\nbuilt = '*.whl'", &[]);
    project.run("build ./make").exits(2).says("unknown key `built`");
}

/// A port that ships pure wheels, each given as `NAME-VERSION` and more lines of metadata.
fn published(project: &Project, port: &str, wheels: &[(&str, &str)], top: &str) {
    let step = "[[step]]\ndriver = 'script'\nrun = 'cp *.whl \"$PREFIX\"'";
    project.port_with(port, &format!("{top}\n{step}\n[[output]]\npath = '*.whl'\nkind = 'data'"), &[]);
    for (stem, more) in wheels {
        let (name, version) = stem.split_once('-').unwrap();
        let info = format!("{stem}.dist-info");
        project.write(
            &format!("{info}/METADATA"),
            format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{more}\n"),
        );
        project.write(
            &format!("{info}/WHEEL"),
            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        );
        project.write(&format!("{info}/RECORD"), "");
        project.sh(&format!("python3 -m zipfile -c {port}/src/{stem}-py3-none-any.whl {info}"));
    }
}

#[test]
fn a_release_has_every_wheel_that_the_target_needs() {
    let project = Project::on_debian();
    let needs = "Requires-Dist: other[fast]>=2\nRequires-Dist: x86; platform_machine == 'x86_64'";
    let extra = "Requires-Dist: deep; extra == 'fast' and python_version >= '3.13'";
    let release = |port: &str, other: (&str, &str), top: &str| {
        published(&project, port, &[("a-1", needs), other], top);
        project.run(&format!("release ./{port} --out {port}-out"))
    };
    let supplied =
        |name: &str| format!("supplied-elsewhere = [{{ project = '{name}', reason = 'the system has it' }}]");
    release("old", ("other-1.0", ""), &supplied("other")).exits(1).says("the wheel of other has version 1.0");
    release("later", ("other-2", "Requires-Python: >=3.99"), "").exits(1).says("needs Python `>=3.99`");
    release("lacking", ("other-2", extra), "").exits(1).says("there is no wheel of deep");
    assert!(!project.path("lacking-out").exists());
    release("whole", ("other-2", ""), "").exits(0);
    release("declared", ("other-2", extra), &supplied("Deep")).exits(0).says("the system has it");
    project.run("verify declared-out").exits(0).says("not checked: other-2-py3-none-any.whl needs `deep`");

    // A manifest without the declaration, as earlier versions wrote for such a release.
    project.replace("declared-out/loongsmith-release.json", "supplied_elsewhere", "unknown");
    project.run("verify declared-out").exits(1).says("error[release-wheels]");
}

#[test]
fn init_takes_the_newest_release_for_the_targets_python() {
    let project = Project::new();
    let mut page = String::new();
    for (version, python) in
        [("1.0", ""), ("1.0.post5", ""), ("1.0.2", "&gt;=3.13"), ("1.1rc1", ""), ("2.0", "&gt;=3.99")]
    {
        let stem = format!("demo-{version}");
        project.write(&format!("{stem}/PKG-INFO"), format!("Name: demo\nVersion: {version}\n"));
        project.write(&format!("{stem}/pyproject.toml"), "[build-system]\nrequires = []\n");
        project.sh(&format!("mkdir -p www/files; tar -czf www/files/{stem}.tar.gz {stem}"));
        page += &format!(
            "<a href=\"/files/{stem}.tar.gz\" data-requires-python=\"{python}\">{stem}.tar.gz</a>\n"
        );
    }
    project.write("www/index.html", page);
    let links = format!("{}/index.html", project.serve());
    for (wanted, version) in [("demo", "1.0.2"), ("demo==1.0.0", "1.0")] {
        let mut init = project.command(&format!("init pypi:{wanted} --out {version}"));
        run(init.env("PIP_NO_INDEX", "1").env("PIP_FIND_LINKS", &links)).exits(0);
        assert!(project.read(&format!("{version}/port.toml")).contains(&format!("demo-{version}.tar.gz")));
    }
}
