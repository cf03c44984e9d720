# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash
# What the scripts share: the packages, installing them, and building. Source it.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# shellcheck disable=SC2034 # each script uses some of these
{
	# Without dpkg-dev, meson installs libraries in lib64, where Debian does not look.
	build_packages=(gcc libc6-dev meson ninja-build pkg-config python3 dpdk libdpdk-dev
		libpcap-dev libcsv-dev libjansson-dev libunistring-dev nettle-dev
		libfixbuf-dev libmicrohttpd-dev libsystemd-dev libarchive-dev zlib1g-dev dpdk-dev
		help2man lowdown dpkg-dev netbase)
	test_packages=(libcmocka-dev libsimde-dev python3-pytest python3-pytest-xdist nfdump prometheus iproute2
		gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user man-db
		bash-completion curl ethtool logrotate tshark bzip2 lz4 xz-utils zstd chromium nftables
		python3-exabgp systemd fail2ban dnsmasq-base dhcpcd-base)
	lint_packages=(clang-format clang-tidy flake8 git mypy shellcheck)
	packaging_packages=(build-essential debhelper git xz-utils)
}

# Debian's own interpreter is the one that sees Debian's Python packages.
# shellcheck disable=SC2034 # for the scripts
python=/usr/bin/python3

# Installed, these packages would start network services. So they are only unpacked, for the
# programs named here.
declare -A unpacked_programs=([nfdump]="nfdump nfcapd nfpcapd" [prometheus]=promtool
	[fail2ban]=fail2ban-server)
declare -A unpacked_needs=([nfdump]=libbz2-1.0 [prometheus]=libc6 [fail2ban]=python3)
tools=$PWD/build-tools
PATH=$PATH:$tools/bin

has_programs_of() {
	local program

	for program in ${unpacked_programs[$1]}; do
		command -v "$program" >/dev/null || return 1
	done
}

unpack_package() {
	local root=$tools/$1 program

	echo "Unpacking $1 in build-tools/, without installing it" >&2
	rm -rf "$root"
	mkdir -p "$root" "$tools/bin"
	(
		cd "$root"
		# The package lists may be missing or stale, as they are in most container images.
		apt-get download "$1" &>/dev/null ||
			{ as_root apt-get update -qq && quietly apt-get download "$1"; }
		# From Debian 13, promtool has a package of its own.
		[[ $1 != prometheus ]] || apt-get download promtool &>/dev/null || true
	)
	find "$root" -maxdepth 1 -name '*.deb' -exec dpkg-deb -x {} "$root" \;
	rm "$root"/*.deb
	for program in ${unpacked_programs[$1]}; do
		ln -sf "../$1/usr/bin/$program" "$tools/bin/"
	done
	has_programs_of "$1" || {
		echo "The package $1 lacks ${unpacked_programs[$1]}; install that yourself." >&2
		exit 1
	}
}

is_installed() {
	dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
}

install_packages() {
	local missing=() to_unpack=() package

	if ! command -v dpkg-query >/dev/null; then
		echo "This is not Debian or Ubuntu, so install the equivalents yourself: $*" >&2
		return
	fi
	for package; do
		if [[ -v unpacked_programs[$package] ]]; then
			has_programs_of "$package" && continue
			to_unpack+=("$package")
			package=${unpacked_needs[$package]}
		fi
		is_installed "$package" || missing+=("$package")
	done
	((${#missing[@]} == 0)) || install_with_apt "${missing[@]}"
	for package in "${to_unpack[@]}"; do
		unpack_package "$package"
	done
}

install_with_apt() {
	echo "Installing with apt-get: $*" >&2
	as_root apt-get update -qq
	as_root env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

as_root() {
	if ((EUID == 0)); then
		"$@"
	elif command -v sudo >/dev/null; then
		echo "sudo $*" >&2
		sudo "$@"
	else
		echo "There is no sudo here. As root, run $* and install any packages" \
			"named above. Then run this again." >&2
		exit 1
	fi
}

# Shows a command's output only if it fails.
quietly() {
	local output

	output=$("$@" 2>&1) || {
		echo "$output" >&2
		return 1
	}
}

# configure DIRECTORY [MESON OPTIONS]
configure() {
	if [[ -f $1/build.ninja ]]; then
		quietly meson setup --reconfigure "$@"
	else
		quietly meson setup "$@"
	fi
}

# build DIRECTORY [MESON OPTIONS]
build() {
	echo "Building in $1/" >&2
	configure "$@"
	quietly ninja -C "$1"
}
