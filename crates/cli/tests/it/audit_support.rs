//! Fixtures and assertions that the tests of `audit` share.

use loongsmith_testkit::Lab;
use serde_json::Value;

use crate::support::{Ran, loongsmith, run};

/// `bad` holds three LASX instructions and no check.
const SOURCES: [(&str, &str); 3] = [
    ("good.c", "int good(int a, int b) { return a / b; }\n"),
    (
        "bad.c",
        "void bad(char *p) {\n  __asm__ volatile(\"xvld $xr0,%0,0; xvadd.b $xr0,$xr0,$xr0; xvst $xr0,%0,0\" :: \"r\"(p) : \"memory\");\n}\n",
    ),
    ("main.c", "#include <stdio.h>\nint main(void) { return puts(\"hello\") < 0; }\n"),
];

/// `wheel NAME FILE...` packs a wheel whose `WHEEL` agrees with its name, or has the tag in `$TAG`.
const FUNCTIONS: &str = r#"
cc() { loongarch64-linux-gnu-gcc -O2 "$@"; }
wheel() {
    name=$1; shift
    tag=${name#demo-1.0-}
    rm -rf tree packed; mkdir -p tree/demo tree/demo-1.0.dist-info packed
    cp "$@" tree/demo/
    printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: %s\n' "${TAG:-${tag%.whl}}" > tree/demo-1.0.dist-info/WHEEL
    printf 'Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n' > tree/demo-1.0.dist-info/METADATA
    python3 -m wheel pack tree -d packed
    mv packed/*.whl "$name"
}
"#;

pub struct Bench(pub Lab);

impl Bench {
    /// Has `good` and `bad`, each as `.c`, `.o` and `.so`, and has run `script`.
    pub fn new(script: &str) -> Self {
        let lab = Lab::new(&[
            "bzip2",
            "cpio",
            "python3-jsonschema",
            "python3-wheel",
            "rpm",
            "xz-utils",
            "zip",
            "zstd",
        ]);
        for (name, text) in SOURCES {
            lab.write(name, text);
        }
        let bench = Self(lab);
        bench.sh(&format!("cc -fPIC -c good.c; cc -fPIC -g -c bad.c; cc -shared good.o -o good.so; cc -shared bad.o -o bad.so\n{script}"));
        bench
    }

    pub fn sh(&self, script: &str) -> String {
        self.0.sh(&format!("{FUNCTIONS}{script}"))
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        run(loongsmith(["audit"]).args(arguments).current_dir(self.0.dir()))
    }

    /// The JSON report of a run that must end with `status`. Arguments are split at spaces.
    #[track_caller]
    pub fn audit(&self, arguments: &str, status: i32) -> Audited {
        let arguments: Vec<_> = arguments.split(' ').chain(["--format", "json"]).collect();
        let report = self.run(&arguments).exits(status).json();
        assert_eq!(report["verdict"], ["fits", "fails", "unproven", "unproven"][status as usize]);
        Audited(report)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs_err::read(self.0.path(name)).unwrap()
    }

    /// Writes `to` as a changed copy of `from`.
    pub fn edit(&self, from: &str, to: &str, change: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = self.read(from);
        change(&mut bytes);
        self.0.write(to, bytes);
    }
}

pub fn position(bytes: &[u8], wanted: &[u8]) -> usize {
    bytes.windows(wanted.len()).position(|window| window == wanted).unwrap()
}

pub struct Audited(pub Value);

impl Audited {
    pub fn files(&self) -> &[Value] {
        self.0["files"].as_array().unwrap()
    }

    /// `verdict path` for each file.
    pub fn verdicts(&self) -> Vec<String> {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        self.files().iter().map(|file| text(&file["verdict"]) + " " + &text(&file["path"])).collect()
    }

    pub fn findings(&self) -> impl Iterator<Item = &Value> {
        self.files().iter().chain([&self.0]).flat_map(|holder| holder["findings"].as_array().unwrap())
    }

    /// Some finding is `severity[rule]` and has `text` in one of its fields.
    #[track_caller]
    pub fn finds(self, kind: &str, text: &str) -> Self {
        let is_it = |finding: &Value| {
            let found =
                format!("{}[{}]", finding["severity"].as_str().unwrap(), finding["rule"].as_str().unwrap());
            found == kind && finding.to_string().contains(text)
        };
        assert!(
            self.findings().any(is_it),
            "no {kind} with `{text}` in {:#?}",
            self.findings().collect::<Vec<_>>()
        );
        self
    }

    #[track_caller]
    pub fn finds_nothing(self) -> Self {
        assert_eq!(self.findings().collect::<Vec<_>>(), Vec::<&Value>::new());
        self
    }
}
