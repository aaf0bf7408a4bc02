#!/usr/bin/env bash
# Check CUDA against the CPU if there is a GPU, benchmark, then train and evaluate both shipped
# models. Everything lands in OUT; to ship a model, copy it from there to this folder.
#
#   checkpoints/rebuild.sh OUT CHALLENGE_LIST CHALLENGE_TEST [KEY=VALUE for train.py ...]
#
# GAMES=200 with trainer.max_steps=20 makes it a short rehearsal.
set -euo pipefail
usage="Usage: rebuild.sh OUT CHALLENGE_LIST CHALLENGE_TEST [KEY=VALUE ...]"
out=${1:?$usage} list=${2:?$usage} test=${3:?$usage}
shift 3
hangman() { "${PYTHON:-python}" -m hangman "$@"; }

mkdir "$out"
hangman benchmark --words "$list" --test "$test" --model challenge --games "${GAMES:-20000}" |
    tee "$out/benchmark.txt"

rebuild() { # NAME LIST TEST [KEY=VALUE ...]
    hangman train experiment=release "data.path=$2" "out=$out/$1" "${@:4}"
    cp "$out/$1/model.safetensors" "$out/$1.safetensors"
    hangman evaluate "ckpt=$out/$1" "data.path=$2" "data.test=$3" "games=${GAMES:-null}" \
        "out=$out/$1-report"
}
rebuild challenge "$list" "$test" "$@"
rebuild english null null "$@"
