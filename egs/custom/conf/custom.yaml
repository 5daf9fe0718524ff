# Overrides of conf/*.yaml for your corpus go here, or in a file given as --config. For example:
#
# corpus:
#   speaker_pattern: ^([^_]+)_    # the speaker is the part of the name before the first underscore
#   phone_tier: segments
#   lexicon: cmudict              # for English transcripts without phone labels
#   language: en
# phones:
#   targets: [p, t, k]
#   classes: {stop: [p, t, k, q]}
