# docs/options.md, from `cufence run --help`.
function finish_row() {
    if (row)
        print row help " |"
    row = help = ""
}
BEGIN {
    print "<!-- Written by `make options-page` from the table in interpose/shared/options/options.h. -->"
    print "# Options\n"
    print "Each option is a flag of `cufence run` and `cufence env`, and a variable that the library reads. A flag wins over its"
    print "variable. The commands refuse a wrong name or value before the job starts. A `CUFENCE_` variable that is no near miss of an"
    print "option, such as `CUFENCE_HOME`, only gets a warning.\n"
    print "```\ncufence run --mode strict --align 4 -- python train.py"
    print "CUFENCE_MODE=strict CUFENCE_ALIGN=4 pytest --cufence\n```\n"
    print "| Flag | Variable | Values | Default | Meaning |\n|---|---|---|---|---|"
}
/^  --[a-z]/ {
    finish_row()
    values = $2
    gsub(/\|/, "`, `", values)
    variable = toupper(substr($1, 3))
    gsub(/-/, "_", variable)
    initial = NF > 3 ? "`" substr($4, 1, length($4) - 1) "`" : "none"
    row = "| `" $1 "` | `CUFENCE_" variable "` | `" values "` | " initial " |"
    next
}
row && sub(/^      +/, "") { help = help " " $0; next }
{ finish_row() }
