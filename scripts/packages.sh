# Sourced by the scripts beside it. On Debian and Ubuntu, installs whichever of the named packages are missing.

BUILD_PACKAGES=(gcc g++ libc6-dev)
# OpenCL on the CPU, and what the window loads when it opens.
RUN_PACKAGES=(ocl-icd-libopencl1 pocl-opencl-icd
    libgl1 libegl1 libgl1-mesa-dri libx11-6 libx11-xcb1 libxcursor1 libxi6 libxkbcommon-x11-0)
APP_PACKAGES=("${BUILD_PACKAGES[@]}" "${RUN_PACKAGES[@]}")

install_missing() {
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu, so nothing is installed. You need your system's equivalents of: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing missing packages with apt-get: ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}
