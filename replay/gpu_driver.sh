#!/usr/bin/env bash
# Runs replay/gpu_driver.py on Intel's GPU driver from Debian sid, in its mode without hardware.
# Usage: gpu_driver.sh PYTHON RECORDING [CARD...]. It unpacks 400 MB into build/, and installs nothing.
set -euo pipefail
python=$1 recording=$2 root=$PWD/build/gpu-driver
shift 2
lib=$root/tree/usr/lib/x86_64-linux-gnu

if [[ ! -x $root/bin/ocloc ]]; then
    mkdir -p "$root"/{lists/partial,cache/archives/partial,tree}
    : >"$root/status"
    # The machine's own Debian mirror, and the keys that it already trusts.
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m1 '/debian/$')
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror sid main" >"$root/sources.list"
    apt=(apt-get -qq -o Dir::Etc::SourceList="$root/sources.list" -o Dir::Etc::SourceParts=-
        -o Dir::State::Lists="$root/lists" -o Dir::State::Status="$root/status"
        -o Dir::Cache="$root/cache" -o Debug::NoLocking=1)
    "${apt[@]}" update
    "${apt[@]}" install --download-only --no-install-recommends -y libze-intel-gpu1 libze1 intel-opencl-icd intel-ocloc
    for package in "$root"/cache/archives/*.deb; do dpkg-deb -x "$package" "$root/tree"; done
    # Like Python below, its ocloc needs the newer C library that was unpacked with it.
    mkdir -p "$root/bin"
    printf '#!/usr/bin/env bash\nexec %q --library-path %q %q "$@"\n' \
        "$lib/ld-linux-x86-64.so.2" "$lib" "$root"/tree/usr/bin/ocloc* >"$root/bin/ocloc"
    chmod +x "$root/bin/ocloc"
fi

# These debug keys have no promise of stability.
export NEOReadDebugKeys=1 SetCommandStreamReceiver=5 UseAubStream=0 UseExternalAllocatorForSshAndDsh=0
export ZE_ENABLE_ALT_DRIVERS=$lib/libze_intel_gpu.so.1 PATH=$root/bin:$PATH
export NEO_CACHE_DIR=$root/kernels SYCLOPS_CACHE_DIR=$root/modules SYCLOPS_DEVICE=level_zero:gpu
mkdir -p "$NEO_CACHE_DIR"
declare -A cards=([iris-xe]="tgllp 1x6x16" [arc-a]="acm-g10 8x4x16" [arc-b]="bmg-g21 5x4x8" [max]="pvc 4x4x8")
# SYCL has two adapters for Level Zero. Each card gets the one that it would get by default.
declare -A adapter_v2=([iris-xe]=0 [arc-a]=0 [arc-b]=1 [max]=0)
for card in ${@:-iris-xe arc-a arc-b max}; do
    read -r family layout <<<"${cards[$card]}"
    echo "== $card, adapter V$((adapter_v2[$card] + 1))"
    export SYCL_UR_USE_LEVEL_ZERO_V2=${adapter_v2[$card]}
    ProductFamilyOverride=$family HardwareInfoOverride=$layout "$lib/ld-linux-x86-64.so.2" \
        --library-path "$lib" --argv0 "$python" "$(realpath "$python")" -m replay.gpu_driver "$recording"
done
