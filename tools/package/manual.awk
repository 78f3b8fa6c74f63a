# Turns the text of --help into a man page. The environment has its name, summary, version and related pages.

function escaped(text) {
    gsub(/\\/, "\\\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    gsub(/`/, "\\(ga", text)
    gsub(/~/, "\\(ti", text)
    return "\\&" text
}

function trimmed(text) {
    gsub(/^ +| +$/, "", text)
    return text
}

function indent(text) {
    return match(text, /[^ ]/) - 1
}

function section(title) {
    if (title != current) print ".SH " title
    current = title
}

# The column that most descriptions start in. A name that reaches it leaves only one space before its description.
function common_column(    i, at, votes, best) {
    for (i = 1; i <= NR; i++)
        if (match(lines[i], /^  [^ ]+( [^ ]+)*  +/) && ++votes[at = RLENGTH] > votes[best]) best = at
    return best
}

# Prints the entry of a table that starts on line i.
function entry(i,    line, width, name) {
    line = lines[i]
    if (match(line, /^  [^ ]+( [^ ]+)*  +/)) width = RLENGTH
    else if (indent(lines[i + 1]) <= 2 && substr(line, column, 1) == " ") width = column
    else width = length(line)
    name = trimmed(substr(line, 1, width))
    gsub(/,-/, ", -", name)
    print ".TP\n\\fB" escaped(name) "\\fR"
    if (width < length(line)) print escaped(substr(line, width + 1))
    while (indent(lines[i + 1]) > 2) print escaped(trimmed(lines[++i]))
    return i
}

function verbatim(i) {
    print ".PP\n.nf"
    while (lines[i + 1] ~ /^ /) print escaped(substr(lines[++i], 3))
    print ".fi"
    return i
}

{ lines[NR] = $0 }

END {
    column = common_column()
    print ".TH " toupper(ENVIRON["name"]) " 1 \"\" \"" ENVIRON["version"] "\" \"User Commands\"\n.nh\n.ad l"
    print ".SH NAME\n" ENVIRON["name"] " \\- " escaped(ENVIRON["summary"])
    for (i = 1; i <= NR; i++) {
        if (sub(/^Usage: /, "", lines[i])) {
            section("SYNOPSIS")
            print "\\fB" escaped(lines[i]) "\\fR"
            lines[i] = ""
        }
    }
    if (sub("^" ENVIRON["name"] ": ", "", lines[1])) lines[1] = ""
    section("DESCRIPTION")
    for (i = 1; i <= NR; i++) {
        line = lines[i]
        if (line ~ /^Examples?:$/) {
            section("EXAMPLES")
            i = verbatim(i)
        } else if (line ~ /^[A-Z][a-z ]*:$/) {
            section(toupper(line == "Positionals:" ? "Arguments" : substr(line, 1, length(line) - 1)))
        } else if (line ~ /^ /) {
            i = entry(i)
        } else if (line != "") {
            if (line ~ /^Exits with/) section("EXIT STATUS")
            else if (current != "DESCRIPTION" && lines[i - 1] == "") section("NOTES")
            else if (lines[i - 1] == "" && i > 1) print ".PP"
            print escaped(line)
        }
    }
    section("SEE ALSO")
    count = split(ENVIRON["related"], related, " ")
    for (i = 1; i <= count; i++) print ".BR " related[i] " (1)" (i < count ? "," : "")
    print ".PP\nThe full manual is installed in share/doc/weir."
}
