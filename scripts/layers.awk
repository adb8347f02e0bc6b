# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# usage: awk -f layers.awk TABLE SOURCE...
# From the top of the tree, checks the sources' includes against a table such as layers.txt.

function complain(text) {
	print FILENAME ":" FNR ": " text >"/dev/stderr"
	failed = 1
}

function folder_of(path) {
	return sub(/\/[^\/]*$/, "", path) ? path : "."
}

function normal(path) {
	sub(/^\.\//, "", path)
	while (sub(/\/\.\//, "/", path) || sub(/[^\/.][^\/]*\/\.\.\//, "", path))
		;
	return path
}

function exists(path,    line, result) {
	result = (getline line <path) >= 0
	close(path)
	return result
}

# The table's name for the folder of a file, or nothing.
function layer_of(path,    folder) {
	folder = folder_of(path)
	if (folder in layers)
		return folder
	for (; folder != "."; folder = folder_of(folder))
		if ((folder "/*") in layers)
			return folder "/*"
	return ""
}

function allow(upper, name,    lower, further, found) {
	for (lower in layers) {
		if (lower != name && !(name ~ /\*$/ && index(lower, folder_of(name) "/") == 1))
			continue
		found = 1
		for (further in layers)
			if ((lower, further) in allowed)
				allowed[upper, further] = 1
	}
	if (!found)
		complain(name " is not on an earlier line")
}

FILENAME == ARGV[1] {
	if (/^#/ || !NF)
		next
	if (!sub(/:$/, "", $1) || $1 in layers)
		complain("a line must begin with a new folder and a colon")
	for (i = 2; i <= NF; i++)
		allow($1, $i)
	layers[$1] = allowed[$1, $1] = 1
	next
}

FNR == 1 {
	source = normal(FILENAME)
	layer = layer_of(source)
	if (!layer)
		complain("the folder " folder_of(source) " is not in " ARGV[1])
}

# The compiler looks beside the file, then from the top; for the module, from kernel/ too.
layer && /^[ \t]*#[ \t]*include[ \t]*["<]/ {
	split($0, words, /["<>]/)
	header = normal(folder_of(source) "/" words[2])
	if (!exists(header))
		header = normal(words[2])
	if (!exists(header) && source ~ /^kernel\//)
		header = normal("kernel/" words[2])
	if (exists(header) && !((layer, layer_of(header)) in allowed))
		complain(folder_of(source) " may not include " header "; see " ARGV[1])
}

END {
	exit failed
}
