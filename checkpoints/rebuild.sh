#!/usr/bin/env bash
# Check CUDA against the CPU if there is a GPU, benchmark, and then train and evaluate the shipped
# models. Everything lands in OUT; to ship a model, copy it from there to this folder.
#
#   checkpoints/rebuild.sh OUT CHALLENGE_LIST CHALLENGE_TEST [KEY=VALUE for train.py ...]
#
# STAGES picks some of "benchmark challenge english plain".
# WHEELS names a folder of wheels to install first, for a machine with no network.
# plain needs a GPU. GAMES=200 with trainer.max_steps=20 validation.games=200 simulator.games=64
# simulator.bank=20000 makes it all a short rehearsal on a CPU.
set -euo pipefail
usage="Usage: rebuild.sh OUT CHALLENGE_LIST CHALLENGE_TEST [KEY=VALUE ...]"
out=${1:?$usage} list=${2:?$usage} test=${3:?$usage}
shift 3
python=${PYTHON:-python}
export PYTHONPATH="$(dirname "$0")/../src${PYTHONPATH:+:$PYTHONPATH}"
hangman() { "$python" -m hangman "$@"; }

rebuild() { # NAME LIST TEST [KEY=VALUE ...]
    hangman train "data.path=$2" "out=$out/$1" "${@:4}"
    cp "$out/$1/model.safetensors" "$out/$1.safetensors"
    hangman evaluate "ckpt=$out/$1" "data.path=$2" "data.test=$3" "games=${GAMES:-null}" \
        "out=$out/$1-report"
}

mkdir -p "$out"
[ -z "${WHEELS:-}" ] || "$python" -m pip install --quiet --no-index --no-deps "$WHEELS"/*.whl
for stage in ${STAGES:-benchmark challenge english plain}; do
    case $stage in
    benchmark)
        hangman benchmark --words "$list" --test "$test" --model challenge --no-starts \
            --games "${GAMES:-20000}" | tee "$out/benchmark.txt"
        ;;
    challenge) rebuild challenge "$list" "$test" experiment=release "$@" ;;
    english) rebuild english null null experiment=release "$@" ;;
    plain) # taught by the new challenge model if there is one, and otherwise by the shipped one
        teacher=$out/challenge.safetensors
        [ -f "$teacher" ] || teacher=challenge
        rebuild plain "$list" "$test" experiment=distil "data.teacher=$teacher" store_words=false "$@"
        ;;
    *) echo "There is no stage $stage." >&2 && exit 2 ;;
    esac
done
