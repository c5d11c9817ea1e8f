//! The messages of GCC, binutils, glibc, bash, make, dpkg, rpm and apt in the locale `zh_CN.UTF-8`.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

/// Only the words that the signs look for. They stay in Chinese order.
#[rustfmt::skip]
const PHRASES: &[(&str, &str)] = &[
    ("：", ": "), ("： ", ": "), ("（", " ("), ("）", ") "), ("，", ", "), ("。", ". "),
    ("错误：", "error: "), ("错误: ", "error: "), ("致命错误：", "fatal error: "), ("警告", "warning"), ("附注", "note"),
    ("已忽略", "ignored"), ("停止。", "Stop."), ("没有规则可制作目标", "No rule to make target "),
    ("没有那个文件或目录", "No such file or directory"), ("未找到命令", "command not found"), ("权限不够", "Permission denied"),
    ("设备上没有空间", "No space left on device"), ("网络不可达", "Network is unreachable"), ("拒绝连接", "Connection refused"),
    ("域名解析暂时失败", "Temporary failure in name resolution"), ("函数未实现", "Function not implemented"),
    ("可执行文件格式错误", "Exec format error"), ("无法执行二进制文件", "cannot execute binary file"),
    ("无法执行：找不到需要的文件", "cannot execute: required file not found"), ("非法指令", "Illegal instruction"),
    ("段错误", "Segmentation fault"),
    ("无法对共享目标进行 stat 操作", "cannot stat shared object"), ("无法打开共享对象文件", "cannot open shared object file"),
    ("未声明", " undeclared"), ("在此作用域中尚未声明", " was not declared in this scope"), ("不是一个类型名", " does not name a type"),
    ("未知的类型名", "unknown type name "), ("隐式声明函数", "implicit declaration of function "),
    ("类型不兼容", " incompatible type"), ("不能将", "cannot convert "), ("无法识别", " unrecognized "),
    ("未知的寄存器名", "unknown register name "), ("的寄存器名无效", " invalid register name"), ("不可能的约束", "impossible constraint"),
    ("未定义的引用", " undefined reference to"), ("未定义的符号", "undefined symbol"), ("在函数", "in function "),
    ("截断重寻址至相符", "relocation truncated to fit"), ("文件格式错误", "file in wrong format"), ("找不到 ", "cannot find "),
    ("软件包体系结构", "package architecture "), ("与本机系统体系结构", " does not match system "),
    (" 是针对 ", " is intended for a "), (" 构架的", " architecture"), ("不支持", " unsupported "), ("暂不支持", " unsupported "),
    ("不支持的", " unsupported "), ("不受支持", " is not supported "), ("未知的", " unknown "), ("未知", " unknown "),
    ("架构", " architecture "), ("体系结构", " architecture "), ("系统", " system "), ("平台", " platform "), ("处理器", " processor "),
];

pub fn translate(line: &mut Vec<u8>) {
    static PHRASE: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
        let chinese = PHRASES.iter().map(|(chinese, _)| chinese);
        AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(chinese).ok()
    });
    if !line.is_ascii()
        && let Some(phrase) = &*PHRASE
    {
        *line = phrase.replace_all_bytes(line, &Vec::from_iter(PHRASES.iter().map(|(_, english)| english)));
    }
}
