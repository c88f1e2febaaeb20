# run DIR WORKSPACE ARGUMENTS...
run() (cd "$1" && export TF_WORKSPACE="$2" && shift 2 && engine "$@")

# save NUMBER DIR WORKSPACE IDENTITY: backs a state up, and stops if it has changed.
save() {
  run "$2" "$3" state pull >"$backups/pulled"
  # Hooks may print around the JSON.
  sed -n -e '/^{".*}[[:space:]]*$/p' -e '/^{[[:space:]]*$/,/^}/p' "$backups/pulled" >"$backups/$1.tfstate"
  rm "$backups/pulled"
  found=$(tr -d ' \t\r\n' <"$backups/$1.tfstate" | cut -c 1-400)
  case $found in
    *"$4"*) [ -n "$4" ] && return ;;
  esac
  case $4:$found in
    : | :*'"serial":0,'*) : >"$backups/$1.tfstate" && return ;;
  esac
  echo "The state of workspace $3 in $2 has changed since this script was made" >&2
  echo "(another lineage or serial). Nothing was moved. Run tfmoved generate again." >&2
  exit 1
}

# A remote run uploads this folder, except for what lies under a .terraform.
backups=$PWD/.tfmoved/.terraform/backups/$(date -u +%Y%m%dT%H%M%SZ)-$$
mkdir -p "$backups"
[ -e .tfmoved/.gitignore ] || echo '*' >.tfmoved/.gitignore
