corpus:
  test_speakers: []       # as --test-speakers; empty means the corpus's own split, or a held-out share
  held_out_share: 0.1     # of the speakers (at least one), or of the files if there is one speaker
  speaker_sets: {}        # named lists of speakers, for readers that have standard sets
  speaker_pattern: null   # a regular expression whose first group is the speaker in a file's name; null: the folder
  phone_tier: null        # TextGrid tiers; null finds them by their usual names
  utterance_tier: null
  burst_tier: null        # a tier that marks bursts, as points or as the starts of intervals
  channel: null           # 1 is the left channel; null mixes all of them
  lexicon: null           # a file of 'word phone phone ...' lines, relative to the YAML file; or cmudict
  language: null          # such as en or fr, for spelling out numbers
  g2p_voice: null         # an eSpeak NG voice such as fr-fr, for words that the lexicon lacks
  transcripts: {}         # recording's name: text, for those that have none of their own
  proper_nouns: keep      # or leave_out: skip sentences that contain one
