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

# register DRIVER LIBRARY...: makes a vendors folder that holds these libraries alone.
register() {
  local folder=$drivers/vendors/$1 library index=0
  shift
  mkdir -p "$folder"
  for library; do echo "$library" >"$folder/$((index++)).icd"; done
}

# install_driver DRIVER: pocl, intel, oclgrind, rusticl, or pocl+intel for both in one process.
install_driver() {
  apt_install ocl-icd-libopencl1
  case $1 in
    pocl)
      apt_install pocl-opencl-icd
      register pocl libpocl.so.2
      ;;
    intel)
      if [[ ! -e $drivers/intel/lib/libintelocl.so ]]; then
        python3 -m pip --version >/dev/null 2>&1 || apt_install python3-pip
        say "installing Intel's CPU runtime in $drivers/intel"
        python3 -m pip install -q --disable-pip-version-check --root-user-action ignore --ignore-installed \
          --prefix "$drivers/intel" 'intel-opencl-rt==2025.3.*' 'intel-cmplr-lib-rt==2025.3.*'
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
    *)
      echo "unknown driver '$1': choose pocl, intel, oclgrind, rusticl or pocl+intel" >&2
      return 2
      ;;
  esac
}

# on_driver DRIVER COMMAND...: runs the command where it sees that driver and no other.
on_driver() {
  local settings=("OCL_ICD_VENDORS=$drivers/vendors/$1")
  case $1 in
    *intel) settings+=("LD_LIBRARY_PATH=$drivers/intel/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}") ;;
    oclgrind) settings+=(OCLGRIND_DATA_RACES=1 OCLGRIND_CHECK_API=1) ;;
    rusticl) settings+=(LP_CL=1 RUSTICL_ENABLE=llvmpipe) ;;
  esac
  env -u SYCLONE_DEVICE "${settings[@]}" "${@:2}"
}
