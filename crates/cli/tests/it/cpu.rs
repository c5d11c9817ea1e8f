use crate::support::{loongsmith, run};

#[test]
fn a_model_gives_its_profile_and_flags() {
    let ran = run(&mut loongsmith(["cpu", "loongson-3b6000m"])).exits(0);
    let expected = "model     3B6000M (LA364E)\nfeatures  lsx, scq, ual\n\
                    unknown   frecipe, lam-bh, lamcas, llacq-screl, lbt, lvz, div32, ld-seq-sa\n\
                    profile   la64v1.0\nflags     -march=la64v1.0\n";
    assert_eq!(ran.stdout, expected);
}

#[test]
fn saved_text_is_read_in_utf_16_from_a_chinese_path() {
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("龙芯 lscpu.txt");
    let text = "\u{feff}型号名称：  Loongson-3C5000\r\n标记：  cpucfg lam ual fpu lsx\r\n";
    fs_err::write(&file, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
    let json = run(loongsmith(["cpu", "--format", "json"]).arg(file)).exits(0).json();
    assert_eq!((&json["model"], &json["profile"]), (&"3C5000".into(), &"la464-lsx".into()));
    assert_eq!(json["flags"][3], "-mno-lasx");
}

#[test]
fn what_is_no_loongarch_cpu_is_an_error() {
    run(&mut loongsmith(["cpu", "3A500"])).exits(2).says("did you mean `3A5000`");
    run(&mut loongsmith(["cpu", "3a5000.txt"])).exits(2).says("No such file");
    run(&mut loongsmith(["cpu", "/dev/zero"])).exits(2).says("larger than the limit");
    run(&mut loongsmith(["cpu", "Cargo.toml"])).exits(2).says("describes no LoongArch CPU");
}
