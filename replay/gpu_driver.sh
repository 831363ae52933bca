#!/usr/bin/env bash
# Runs replay/gpu_driver.py on Intel's GPU driver from Debian sid, in its mode without hardware.
# Usage: gpu_driver.sh PYTHON RECORDING [CARD...]. It unpacks 400 MB into build/, and installs nothing.
set -euo pipefail
python=$1 recording=$2 root=$PWD/build/gpu-driver
shift 2
lib=$root/tree/usr/lib/x86_64-linux-gnu

if [[ ! -e $root/unpacked ]]; then
    mkdir -p "$root"/{lists/partial,cache/archives/partial,tree}
    : >"$root/status"
    # The machine's own Debian mirror, and the keys that it already trusts.
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m1 '/debian/$')
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror sid main" >"$root/sources.list"
    apt=(apt-get -qq -o Dir::Etc::SourceList="$root/sources.list" -o Dir::Etc::SourceParts=-
        -o Dir::State::Lists="$root/lists" -o Dir::State::Status="$root/status"
        -o Dir::Cache="$root/cache" -o Debug::NoLocking=1)
    "${apt[@]}" update
    "${apt[@]}" install --download-only --no-install-recommends -y libze-intel-gpu1 libze1 intel-opencl-icd
    for package in "$root"/cache/archives/*.deb; do dpkg-deb -x "$package" "$root/tree"; done
    touch "$root/unpacked"
fi

# These debug keys have no promise of stability.
export NEOReadDebugKeys=1 SetCommandStreamReceiver=5 UseAubStream=0 UseExternalAllocatorForSshAndDsh=0
export ZE_ENABLE_ALT_DRIVERS=$lib/libze_intel_gpu.so.1 SYCL_UR_USE_LEVEL_ZERO_V2=0
export NEO_CACHE_DIR=$root/kernels SYCLOPS_DEVICE=level_zero:gpu
mkdir -p "$NEO_CACHE_DIR"
declare -A cards=([iris-xe]="tgllp 1x6x16" [arc-a]="acm-g10 8x4x16" [arc-b]="bmg-g21 5x4x8" [max]="pvc 4x4x8")
for card in ${@:-iris-xe arc-a arc-b max}; do
    read -r family layout <<<"${cards[$card]}"
    echo "== $card"
    ProductFamilyOverride=$family HardwareInfoOverride=$layout "$lib/ld-linux-x86-64.so.2" \
        --library-path "$lib" --argv0 "$python" "$(realpath "$python")" -m replay.gpu_driver "$recording"
done
