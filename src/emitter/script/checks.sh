# run DIR WORKSPACE ARGUMENTS...
run() (cd "$1" && export TF_WORKSPACE="$2" && shift 2 && engine "$@")

# on_backend NAME COMMAND...: leaves your own .terraform as it is.
on_backend() (export TF_DATA_DIR="$backups/backend-$1" && shift && "$@")

say() { printf '%s\n' "$*"; }

# save DIR WORKSPACE FILE IDENTITY VARIABLES...: copies a state to FILE, and stops if it has changed.
save() {
  dir=$1 workspace=$2 backup=$3 identity=$4
  shift 4
  state=$(run "$dir" "$workspace" state pull "$@" </dev/null) || {
    say "Nothing was moved.${withheld:+ If a variable is missing, export it as one of: $withheld}" >&2
    exit 1
  }
  # Hooks may print around the JSON.
  state=$(say "$state" | sed -n -e '/^{".*}[[:space:]]*$/p' -e '/^{[[:space:]]*$/,/^}/p')
  found=$(say "$state" | tr -d ' \t\r\n' | cut -c 1-400)
  case $found in
    *"$identity"*) [ -z "$identity" ] || { say "$state" >"$backup"; return; } ;;
  esac
  case $identity:$found in
    : | :*'"serial":0,'*) : >"$backup" && return ;;
  esac
  echo "The state of workspace $workspace in $dir has changed since this script was made" >&2
  echo "(another lineage or serial). Nothing was moved. Run tfmoved generate again." >&2
  exit 1
}

# A remote run uploads this folder, except for what lies under a .git or a .terraform.
backups=$PWD/.tfmoved/.git/backups/$(date -u +%Y%m%dT%H%M%SZ)-$$
mkdir -p "$backups"
[ -e .tfmoved/.gitignore ] || echo '*' >.tfmoved/.gitignore
