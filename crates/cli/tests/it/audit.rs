//! `audit`: verdicts on instructions, models, and the output formats.

use serde_json::json;

use crate::audit_support::Bench;

const GUARDED: &str = r#"
cat > guarded.c <<END
#include <sys/auxv.h>
static char data[32];
__attribute__((noinline)) static void wide(void) { __asm__ volatile("xvld \$xr0,%0,0" :: "r"(data)); }
int main(void) { if (getauxval(AT_HWCAP) & 32) wide(); return 0; }
END
cc guarded.c -o guarded
"#;

#[test]
fn the_text_report_gives_place_way_and_cure() {
    let bench = Bench::new("wheel demo-1.0-py3-none-linux_loongarch64.whl bad.so good.so; mv demo-*.whl w");
    let address = u64::from_str_radix(&bench.sh("nm bad.so | grep ' bad$'")[..16], 16).unwrap();
    let ran = bench.run(&["w"]).exits(1);
    assert_eq!(ran.stderr, "");
    assert_eq!(
        ran.stdout.replace(bench.0.dir().to_str().unwrap(), "LAB").replace(&format!("{address:#x}"), "ADDRESS"),
        "\
fails for la464-lsx, new world: 2 ELF files (1 fails, 1 fits)
the code runs on: 3A5000, 3B5000, 3C5000, 3D5000, 3A6000, 3B6000, 3C6000

error[isa-above-profile]: LASX instruction outside any CPU check
  --> w!demo/bad.so, `bad`+0x0 at ADDRESS (LAB/bad.c:2)
   = `xvld`, and 2 more in this function
   = reached from an exported function: `bad`
   = this stops with SIGILL on 2K3000, 3B6000M, 2K2000, 2K1500, 2K1000LA, 2K0500, 2K0301, 2K0300
help: rebuild with `-mno-lasx`, or audit for `--profile la464-lasx`

fails     w!demo/bad.so
          instructions: 3 lasx; world unknown
fits      w!demo/good.so
          instructions: base only; world unknown
          runs on: 3A5000, 3B5000, 3C5000, 3D5000, 3A6000, 3B6000, 3C6000, 2K3000, 3B6000M, 2K2000, 2K1500, 2K1000LA, 2K0500, 2K0301, 2K0300

not checked: div32, ld-seq-sa: no instruction shows these, only recorded compiler flags (found in 1 of 2 files)
"
    );
}

#[test]
fn json_has_counts_place_and_needs() {
    let bench = Bench::new("cc main.c bad.o -o hello");
    let report = bench.audit("bad.so", 1);
    let file = &report.files()[0];
    assert_eq!(
        file["instructions"],
        json!({"lsx": 0, "lasx": 3, "frecipe": 0, "lam-bh": 0, "lamcas": 0, "llacq-screl": 0, "scq": 0, "lbt": 0, "lvz": 0})
    );
    let finding = &file["findings"][0];
    assert_eq!([&finding["function"], &finding["mnemonic"]], ["bad", "xvld"]);
    assert_eq!(finding["source"]["line"], 2);
    assert_eq!(file["functions"][0]["instructions"], json!({"lasx": 3}));
    assert_eq!(file["needs"]["features"], json!(["lasx"]));
    let parsed: loongsmith_audit::Report = serde_json::from_value(report.0.clone()).unwrap();
    assert_eq!(loongsmith_report::json(&parsed).unwrap(), bench.run(&["bad.so", "--format", "json"]).stdout);

    let report = bench.audit("hello --profile la464-lasx", 0);
    assert_eq!(report.files()[0]["kind"], "executable");
    let starts_on = report.files()[0]["starts_on"].to_string();
    assert!(
        starts_on.contains("deepin-23") && !starts_on.contains("uos-20") && !starts_on.contains("alpine")
    );
    assert_eq!(report.files()[0]["needs"]["interpreter"], "/lib64/ld-linux-loongarch-lp64d.so.1");
    assert_eq!(report.files()[0]["needs"]["libraries"][0], "libc.so.6");
}

#[test]
fn a_cpu_means_its_real_features_and_never_the_uncertain_ones() {
    let bench = Bench::new(
        r#"echo 'void f(void) { __asm__ volatile("vadd.b $vr0,$vr0,$vr0"); }' > v.c; cc -shared v.c -o lsx.so"#,
    );
    bench.audit("bad.so --cpu Loongson-3A5000LL", 0).finds_nothing();
    bench.audit("bad.so --cpu 3b6000m", 1);
    bench.audit("lsx.so --cpu 2K0300", 1);
    bench.audit("lsx.so --cpu 2K1000LA", 3).finds("warning[isa-unproven]", "may lack LSX");
    let report = bench.audit("lsx.so", 0);
    assert_eq!(report.0["runs_on"].as_array().unwrap().len(), 10);
    assert_eq!(report.0["unproven_on"], json!(["2K1500", "2K1000LA"]));
}

#[test]
fn strict_fails_guarded_code_unless_it_is_allowed() {
    let bench = Bench::new(GUARDED);
    let report = bench.audit("guarded", 0).finds("note[isa-guarded]", "wide");
    assert_eq!(report.0["runs_on"].as_array().unwrap().len(), loongsmith_target::MODELS.len());
    assert_eq!(report.files()[0]["needs"]["features"], json!([]));
    bench.audit("guarded --strict", 1).finds("error[isa-above-profile]", "--strict");
    bench.audit("guarded --strict --allow wide=reviewed", 0).finds("note[isa-allowed]", "reviewed");
    bench.audit("good.so --strict", 0).finds_nothing();
}

#[test]
fn an_allowance_covers_its_functions_and_shows_in_every_format() {
    let bench = Bench::new("sed s/bad/worse/ bad.c > w.cc; cc -shared bad.o w.cc -o two.so");
    for format in ["text", "json", "sarif", "html"] {
        bench
            .run(&["bad.so", "--allow", "b?d*=the caller checks", "--format", format])
            .exits(0)
            .says("the caller checks");
    }
    bench.audit("two.so --allow bad=checked", 1).finds("error[isa-above-profile]", "worse(char*)");
    let both = bench.audit("two.so --allow bad=checked --allow worse=checked", 0);
    assert_eq!(both.0["runs_on"].as_array().unwrap().len(), loongsmith_target::MODELS.len());
    bench.audit("bad.so --allow bax=checked", 1).finds("warning[allowance-unused]", "did you mean `bad`");
    bench.run(&["bad.so", "--allow", "bad"]).exits(2).says("FUNCTION=REASON");
}

#[test]
fn require_wants_the_feature_in_the_builds_own_code() {
    let bench =
        Bench::new(&format!("{GUARDED} cc main.c -static -o static; cc main.c -static -s -o stripped"));
    let require =
        |input: &str, status| bench.audit(&format!("{input} --profile la464-lasx --require LASX"), status);
    require("good.so bad.so", 0).finds_nothing();
    assert_eq!(require("good.so", 1).finds("error[required-feature]", "LASX").verdicts(), ["fails good.so"]);
    require("good.so good.o", 1).finds("error[required-feature]", "LASX");
    require("static", 1).finds("error[required-feature]", "C library");
    require("guarded", 0).finds("warning[required-feature]", "behind CPU checks");
    require("stripped", 3).finds("warning[required-feature]", "may be the C library's");
    require("stripped bad.so", 0).finds_nothing();
    bench.run(&["good.so", "--require", "div32"]).exits(2).says("cannot be seen");
    bench.run(&["good.so", "--require", "lsax"]).exits(2).says("did you mean");
}

#[test]
fn long_reports_are_summed_up_unless_verbose() {
    let bench = Bench::new(
        "mkdir d; for n in $(seq 10 34); do cp good.so d/good$n; cp bad.so d/bad$n; cc -flto -c good.c -o d/0lto$n; done",
    );
    let short = bench.run(&["d"]).exits(1).says("and more like that in 15 files:").stdout;
    assert_eq!(short.matches("error[").count(), 10);
    let named =
        |stem: &str| Vec::from_iter((10..35).map(|number| short.find(&format!("d/{stem}{number}")).unwrap()));
    assert!([named("bad"), named("0lto")].concat().is_sorted() && !short.contains("d/good"), "{short}");
    let page = bench.run(&["d", "--format", "html"]).says("<summary>25 more files, with no fault").stdout;
    assert!(page.find("d/bad34") < page.find("<details") && page.find("<details") < page.find("d/good10"));
    assert_eq!(bench.run(&["d", "-v"]).says("d/good34").stdout.matches("error[").count(), 25);
}

#[test]
fn names_stay_text_in_a_terminal_and_a_page() {
    let bench = Bench::new("");
    let name = "<script>alert(1)<\u{1b}[2J\nfits 龙.so";
    bench.0.write(name, bench.read("bad.so"));
    bench.run(&[name]).exits(1).says("<script>alert(1)<\\u{1b}[2J\\nfits 龙.so");
    let page = bench.run(&[name, "good.so", "--format", "HTML"]).exits(1).stdout;
    assert!(
        page.contains("&lt;script&gt;")
            && !page.contains("<script")
            && !page.contains("http:")
            && !page.contains("https:")
    );
    for part in
        ["Files by CPU model", ">2K3000<", ">UOS 20<", "Features by function", "<td class=\"name\">bad</td>"]
    {
        assert!(page.contains(part), "{part}");
    }
}

#[test]
fn sarif_has_a_result_for_each_finding() {
    let bench = Bench::new("head -c 99 good.so > cut");
    let log = |arguments: &[&str], status| -> serde_json::Value {
        serde_json::from_str(&bench.run(&[arguments, &["--format", "sarif"]].concat()).exits(status).stdout)
            .unwrap()
    };
    let run = &log(&["bad.so"], 1)["runs"][0];
    let result = &run["results"][0];
    assert_eq!(
        run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"],
        "isa-above-profile"
    );
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "bad.so");
    assert_eq!(result["locations"][0]["logicalLocations"][0]["name"], "bad");
    assert_eq!(result["relatedLocations"][0]["physicalLocation"]["region"]["startLine"], 2);
    assert_eq!(run["invocations"][0]["executionSuccessful"], true);
    let unused = &log(&["good.so", "--allow", "gone=why"], 0)["runs"][0]["results"][0];
    assert_eq!(unused["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "good.so");
    assert_eq!(log(&["cut"], 2)["runs"][0]["invocations"][0]["executionSuccessful"], false);
}

#[test]
fn sarif_follows_the_published_schema() {
    let bench = Bench::new(&format!("{GUARDED} head -c 99 good.so > '龙 [cut]'; gcc -c good.c -o x86.o"));
    let log =
        bench.run(&[".", "--allow", "gone={0}", "--require", "lbt", "--format", "sarif"]).exits(1).stdout;
    let package = loongsmith_testkit::debian_package("librust-serde-sarif-dev");
    let validate = |log: &str| {
        bench.0.write("log", log);
        let schema =
            format!("'{}'/usr/share/cargo/registry/serde-sarif-*/src/schema.json", package.display());
        bench.0.try_sh(&format!("python3 -W ignore -m jsonschema -i log {schema}"))
    };
    let output = validate(&log);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(!validate(&log.replace("\"level\": \"error\"", "\"level\": \"fatal\"")).status.success());
}

#[test]
fn mistaken_options_exit_2() {
    let audit = |arguments: &[&str]| {
        crate::support::run(crate::support::loongsmith(["audit"]).args(arguments)).exits(2)
    };
    audit(&[]).says("<PATH>");
    audit(&["x", "--profile", "la464-lxs"]).says("did you mean `la464-lsx`");
    audit(&["x", "--profile", "generic", "--cpu", "3A5000"]).says("cannot be used with");
    audit(&["x", "--glibc", "new"]).says("such as 2.36");
    audit(&["x", "--page-size", "8k"]).says("16k");
}

#[test]
fn the_weaker_proof_of_a_stripped_file_is_disclosed() {
    let bench = Bench::new(&format!("{GUARDED} cc guarded.c -s -o stripped"));
    bench.run(&["stripped"]).exits(0).says("only symbols bound variables (stripped: stripped)");
    assert!(!bench.run(&["guarded"]).exits(0).stdout.contains("only symbols"));
}

#[test]
fn the_c_librarys_own_dispatch_is_proven_in_any_static_program() {
    let bench = Bench::new(
        "echo 'int main(void) {}' >empty.c; for kind in static static-pie; do cc -s -$kind empty.c -o $kind; done",
    );
    bench.audit("static static-pie", 0);
}
