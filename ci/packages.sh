# shellcheck shell=bash
# How the scripts in ci/install get programs. Both functions do nothing when the
# packages are already there.

# retry COMMAND... tries three times, since a download can fail by chance.
retry() {
	"$@" || { sleep 5 && "$@"; } || { sleep 30 && "$@"; }
}

# apt_install PACKAGE... installs Debian's packages.
apt_install() {
	local installed
	installed=$(dpkg-query --show --showformat '${db:Status-Status}\n' "$@" 2>/dev/null | grep -cx installed || true)
	((installed < $#)) || return 0
	[[ ${apt_updated:-} ]] || retry apt-get update -qq
	apt_updated=yes
	DEBIAN_FRONTEND=noninteractive retry apt-get install -qq --yes --no-install-recommends "$@" >/dev/null
}

# conda_install NAME SPEC... installs conda-forge's packages in $TOOLS/NAME.
conda_install() {
	local prefix=$TOOLS/$1 verb=create
	shift
	if grep -qsxF "$*" "$prefix/.installed"; then
		return
	elif ! command -v micromamba >/dev/null; then
		echo "need micromamba on PATH to install $*" >&2
		return 1
	fi
	[[ ! -d $prefix/conda-meta ]] || verb=install
	retry micromamba $verb --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
	echo "$*" >>"$prefix/.installed"
}
