#!/bin/sh
# A model's life in curl. Set EDGEWATCH_URL and an admin's EDGEWATCH_KEY. The figures are made up.
set -eu

api() {
    method=$1 path=$2
    shift 2
    curl --silent --show-error --fail-with-body --max-time 30 --request "$method" \
        --header "Authorization: Bearer $EDGEWATCH_KEY" "$EDGEWATCH_URL/v1$path" "$@"
    echo
}

# Once: the model, and what its backtest promised.
api PUT /models/curl-demo --data '{"cost_bps": 2, "max_drawdown_limit": 0.2}'
api PUT /models/curl-demo/backtest --data '{"summary": {"periods": 1260, "sharpe": 1.4}}'

# Each day: the forecast before the day, and its return after.
api POST /models/curl-demo/forecasts --data '{"time": "2025-03-03", "forecast": 1}'
api POST /models/curl-demo/returns --data '{"time": "2025-03-03", "realised": 0.004}'

# Many rows at once. --data-binary keeps the line breaks, which --data drops from a file.
api POST /models/curl-demo/returns --data-binary @- <<CSV
time,forecast,realised
2025-03-04,-1,-0.002
2025-03-05,1,-0.006
CSV

# Before each trade.
api GET '/models/curl-demo/verdict?wait=true'
