task: odd-one-out
selection: {method: blind, trials: 8}
