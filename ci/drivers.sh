# shellcheck shell=bash
# Installs OpenCL drivers and runs commands on one of them. Sourced by the other scripts here.
# System packages come from apt; all else goes to .drivers/. Nothing edits /etc/OpenCL.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
drivers=$root/.drivers

say() { printf '\n== %s\n' "$*" >&2; }

# apt_install PACKAGE...: installs those that are missing.
apt_install() {
  local package missing=() sudo=()
  for package; do
    [[ $(dpkg-query -W -f='${Status}' "$package" 2>/dev/null) == *'ok installed' ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing ${missing[*]}"
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# pip_install ARGUMENT...: a quiet pip install. Say where to, with --prefix or --target.
pip_install() {
  python3 -m pip --version >/dev/null 2>&1 || apt_install python3-pip
  python3 -m pip install -q --disable-pip-version-check --root-user-action ignore --ignore-installed "$@"
}

# conda_install NAME PACKAGE...: makes .drivers/NAME an environment of these conda-forge packages, unless it is one.
conda_install() {
  local prefix=$drivers/$1 packages=("${@:2}") tool
  [[ $(cat "$prefix/.packages" 2>/dev/null) != "${packages[*]}" ]] || return 0
  say "installing ${packages[*]} in $prefix"
  rm -rf "$prefix"
  if tool=$(type -P micromamba || type -P mamba || type -P conda); then
    "$tool" create -q -y -p "$prefix" --override-channels -c conda-forge "${packages[@]}" >&2
  else
    rattler_install "$prefix" "${packages[@]}"
  fi || {
    echo "can't install ${packages[*]} from conda-forge: check that micromamba, mamba or conda is on PATH and reaches it" >&2
    return 1
  }
  echo "${packages[*]}" >"$prefix/.packages"
}

# rattler_install PREFIX PACKAGE...: the same with no conda tool, through the conda project's own Python library.
rattler_install() {
  [[ -d $drivers/rattler ]] || pip_install --only-binary :all: --target "$drivers/rattler" 'py-rattler==0.28.*' || return
  PYTHONPATH=$drivers/rattler python3 - "$@" <<'PYTHON'
import asyncio, sys, rattler

async def create(prefix, *packages):
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)

asyncio.run(create(*sys.argv[1:]))
PYTHON
}

# register DRIVER LIBRARY...: makes a vendors folder that holds these libraries alone.
register() {
  local folder=$drivers/vendors/$1 library index=0
  shift
  mkdir -p "$folder"
  for library; do
    # Rewriting the file would hide the driver from a run that starts just then.
    [[ $(cat "$folder/$index.icd" 2>/dev/null) == "$library" ]] || echo "$library" >"$folder/$index.icd"
    index=$((index + 1))
  done
}

# install_driver DRIVER: pocl, intel, oclgrind, rusticl, pocl+intel (both in one process) or remote (PoCL-Remote).
install_driver() {
  apt_install ocl-icd-libopencl1
  case $1 in
    pocl)
      apt_install pocl-opencl-icd
      register pocl libpocl.so.2
      ;;
    intel)
      if [[ ! -e $drivers/intel/lib/libintelocl.so ]]; then
        say "installing Intel's CPU runtime in $drivers/intel"
        pip_install --prefix "$drivers/intel" 'intel-opencl-rt==2025.3.*' 'intel-cmplr-lib-rt==2025.3.*'
        # Debian's pip adds local/ to a prefix.
        [[ -d $drivers/intel/lib ]] || ln -s local/lib "$drivers/intel/lib"
      fi
      register intel "$drivers/intel/lib/libintelocl.so"
      ;;
    oclgrind)
      apt_install oclgrind
      register oclgrind "$(find /usr/lib -name liboclgrind-rt-icd.so -print -quit)"
      ;;
    rusticl)
      apt_install mesa-opencl-icd
      register rusticl libRusticlOpenCL.so.1
      ;;
    pocl+intel)
      install_driver pocl
      install_driver intel
      register pocl+intel libpocl.so.2 "$drivers/intel/lib/libintelocl.so"
      ;;
    remote)
      apt_install iproute2
      # Clients of 6.0 and 7.1 often hang while they connect.
      conda_install remote pocl-cpu=5.0 pocl-remote=5.0
      register remote "$drivers/remote/lib/libpocl.so.2"
      ;;
    *)
      echo "unknown driver '$1': choose pocl, intel, oclgrind, rusticl, pocl+intel or remote" >&2
      return 2
      ;;
  esac
}

# on_driver DRIVER COMMAND...: runs the command where it sees that driver and no other.
on_driver() {
  : "${2:?name a command to run on $1}"
  local settings=("OCL_ICD_VENDORS=$drivers/vendors/$1")
  case $1 in
    *intel) settings+=("LD_LIBRARY_PATH=$drivers/intel/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}") ;;
    oclgrind) settings+=(OCLGRIND_DATA_RACES=1 OCLGRIND_CHECK_API=1) ;;
    rusticl) settings+=(LP_CL=1 RUSTICL_ENABLE=llvmpipe) ;;
    remote)
      on_remote "${@:2}"
      return
      ;;
  esac
  env -u SYCLONE_DEVICE "${settings[@]}" "${@:2}"
}

# on_remote COMMAND...: runs the command as the client of two PoCL-Remote servers, whose process ids it finds in
# SYCLONE_TEST_SERVERS. pocld has no authentication and listens on every interface whatever it is told, so all
# three run in a new network namespace. The command reaches no network either: fetch what it needs first.
on_remote() {
  local isolate=(unshare --net)
  ((EUID == 0)) || isolate+=(--map-root-user)
  # shellcheck disable=SC2016 # The inner shell expands these.
  env -u SYCLONE_DEVICE "OCL_ICD_VENDORS=$drivers/vendors/remote" \
    "${isolate[@]}" bash -euc 'source "$0"; with_servers "$@"' "$root/ci/drivers.sh" "$@"
}

# with_servers COMMAND...: the part of on_remote that runs inside the namespace, in a shell of its own.
with_servers() {
  local ports=(17770 17780) index settings=()
  if [[ $(ip -oneline link show up) ]]; then
    echo "refusing to start pocld outside a new network namespace: use on_remote" >&2
    return 1
  fi
  ip link set lo up
  # The client writes to a finished call's stack if the reply overtakes the thread that sent it. With no network
  # between them that is common, unless the servers run only while the client's processor is idle.
  local processors
  processors=$(taskset --cpu-list --pid $$)
  processors=${processors##* }
  taskset --cpu-list --pid "${processors%%[,-]*}" $$ >/dev/null
  servers=()
  trap '{ kill -KILL "${servers[@]}"; wait; } 2>/dev/null || true' EXIT
  for index in "${!ports[@]}"; do
    POCL_DEVICES=cpu chrt --idle 0 "$drivers/remote/bin/pocld" -a 127.0.0.1 -p "${ports[index]}" >&2 &
    servers+=($!)
    await_server $! "${ports[index]}"
    settings+=("POCL_REMOTE${index}_PARAMETERS=127.0.0.1:${ports[index]}/0")
  done
  # Two clients that connect at once can hang, so tests take turns.
  env POCL_DEVICES='remote remote' RUST_TEST_THREADS=1 "${settings[@]}" "SYCLONE_TEST_SERVERS=${servers[*]}" "$@"
}

# await_server PID PORT: waits until that pocld listens on both ports that a client needs, PORT and the next.
await_server() {
  local deadline=$((SECONDS + 30))
  until (($(ss -Hltn "sport = $2 or sport = $(($2 + 1))" | wc -l) == 2)); do
    if ((SECONDS > deadline)) || ! kill -0 "$1" 2>/dev/null; then
      echo "pocld didn't come to listen on port $2" >&2
      return 1
    fi
    sleep 0.05
  done
}
