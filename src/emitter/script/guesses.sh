# Once a guess is in the state, nothing shows that it was one.
if grep -n '^# tfmoved:guess' "$0" >&2; then
  echo "These moves are guesses, so nothing was moved. Check the command under each" >&2
  echo "of these comments, delete the comment, and run this again." >&2
  exit 2
fi
