# stubs.awk LIBC_SYMBOLS TABLE: writes stubs.s and stubs.map for one `library` of the table.
# With `mode` "forward", each function jumps to the one of that name in the real libc, whose symbols nm has listed.

FILENAME == ARGV[1] {
    if (split($3, parts, /@+/) == 2 && parts[2] != "GLIBC_PRIVATE" && ($3 ~ /@@/ || !(parts[1] in real)))
        real[parts[1]] = parts[2]
    next
}

$1 == library {
    count = split($3, versions, ",")
    for (at = 1; at <= count; at++) {
        known[versions[at]]
        if (mode == "forward" && !($2 in real)) continue
        label = "stub_" (++labels)
        # The linker would bind a jump to libc's function to a default version of the same name here.
        is_default = at == count && mode != "forward"
        printf ".globl %s\n.symver %s, %s%sGLIBC_%s, remove\n", label, label, $2, is_default ? "@@" : "@", versions[at] > "stubs.s"
        if (NF == 4) {
            printf ".bss\n.balign 8\n.type %s, @object\n%s: .zero %d\n", label, label, $4 > "stubs.s"
        } else {
            printf ".text\n.type %s, @function\n%s:\n", label, label > "stubs.s"
            if (mode == "forward")
                printf ".symver real_%s, %s@%s\nla.global $t0, real_%s\njr $t0\n", $2, $2, real[$2], $2 > "stubs.s"
            else
                print "break 0" > "stubs.s"
        }
        printf ".size %s, . - %s\n", label, label > "stubs.s"
    }
}

END {
    print ".section .note.GNU-stack, \"\", @progbits" > "stubs.s"
    PROCINFO["sorted_in"] = "@ind_str_asc"
    for (version in known)
        printf "GLIBC_%s { };\n", version > "stubs.map"
}
