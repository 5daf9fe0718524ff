"""The loops that stages share: HMM passes, running a model over shards, examples, sampling and tuning."""
