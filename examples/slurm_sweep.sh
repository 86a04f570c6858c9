#!/bin/bash
#SBATCH --ntasks=32 --cpus-per-task=1 --mem-per-cpu=2G --signal=B:TERM@120
# sbatch examples/slurm_sweep.sh SWEEP OUT. Every node must see the folder OUT.
set -euo pipefail
host=${SCHEDULER_HOST:-$(hostname)} port=${SCHEDULER_PORT:-8786}

# Whoever can reach a Dask scheduler can run code on its workers. So each side must show this key,
# which only you can read.
mkdir -p "$2"
keys=$(mktemp -d "$(realpath "$2")/.keys-XXXXXX")
openssl req -x509 -newkey rsa:2048 -nodes -days 30 -subj /CN=sweep \
  -keyout "$keys/key.pem" -out "$keys/cert.pem" 2>/dev/null
export DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION=True
export DASK_DISTRIBUTED__COMM__TLS__CA_FILE=$keys/cert.pem
for role in SCHEDULER WORKER CLIENT; do
  export "DASK_DISTRIBUTED__COMM__TLS__${role}__CERT=$keys/cert.pem"
  export "DASK_DISTRIBUTED__COMM__TLS__${role}__KEY=$keys/key.pem"
done

pages=(--no-dashboard --dashboard-address 127.0.0.1:0)
dask scheduler --protocol tls --host "$host" --port "$port" "${pages[@]}" &
srun dask worker "tls://$host:$port" --nthreads 1 "${pages[@]}" &
exec signal-task sweep "$1" --out "$2" --scheduler "tls://$host:$port"
