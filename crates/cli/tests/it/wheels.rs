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
    let project = Project::new();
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
setup(packages=["needy"], package_data={"needy": ["lib/*"]}, ext_modules=[core, Extension("needy.fast", ["fast.c"], optional=True)])
"#;
const NEEDY_CORE: &str = r#"
#include <Python.h>
int h(void);
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "core"};
PyMODINIT_FUNC PyInit_core(void) { return h() == 7 ? PyModule_Create(&module) : NULL; }
"#;

#[test]
fn a_new_port_ships_what_its_wheel_needs() {
    let project = Project::new();
    project.write(
        "needy/pyproject.toml",
        "[project]\nname = 'needy'\nversion = '1'\ndependencies = ['iniconfig']\n",
    );
    project.write("needy/setup.py", NEEDY_SETUP);
    project.write("needy/needy/__init__.py", "import iniconfig\n");
    project.write("needy/core.c", NEEDY_CORE);
    project.write("needy/fast.c", "#include <immintrin.h>\n");
    project.run("init needy").exits(0);
    let released = project.run("release ./needy --out out").exits(0).says("lacks the extension `needy.fast`");
    assert!(!released.stderr.contains("release-wheels"));
    project.sh("ls out/iniconfig-*.whl");
    project.replace("needy/port.toml", "run = 'cp ", "run = ': ");
    project
        .run("release ./needy --out bare --skip-checks")
        .exits(0)
        .says("needs iniconfig, which the release lacks");
    project.run("verify bare").exits(0).says("warning[release-wheels]");

    project.write("pure/setup.py", "from setuptools import setup\nsetup(name='pure', version='1')\n");
    project.run("init pure").exits(0);
    project.run("build ./pure").exits(0);
}

#[test]
fn a_wheel_stops_before_its_dependencies_without_a_binfmt_handler() {
    let project = Project::new();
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
    let output = "[[output]]\npath = 'a.whl'\nfrom = 'setuptools-84.2.1-py3-none-any.whl'\nkind = 'data'";
    let project = crate::project::Project::new();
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
    project.run("build ./make").exits(2).says("`built` has no meaning");
}
