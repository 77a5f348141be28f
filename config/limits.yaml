# How the clients word a limit. Each entry is a regular expression, in which case does not matter.
# They are looked for only in the last output of a turn that failed.

# A limit or an overload, which waiting will end.
limits:
  - '(status|code|error|http)\W+(429|503|529)\b'
  - '\((429|503|529)\)'
  - 'too many requests|service unavailable'
  # Claude Code
  - 'rate_?limit_?error|overloaded'
  - '(rate|usage|hour|weekly|session) limit (reached|exceeded)'
  - 'hit your (\w+ )?limit|out of extra usage'
  # Codex
  - 'is at capacity|experiencing high demand'
  # Gemini
  - 'RESOURCE_EXHAUSTED|quota exceeded|exhausted your .*(quota|capacity)'

# When it ends. A pattern names `epoch`, or `span`, or `time` with an optional `date` and `zone`.
resets:
  # Claude AI usage limit reached|1766502000
  - 'limit reached\|(?<epoch>\d{10})\b'
  # try again in 2 days 17 hours 14 minutes; reset after 1h2m3s; retry in 41.5s
  - '(again in|resets? (after|in)|retry (after|in)) (?<span>(\d[\d.]* ?(ms|d|h|m|s)[a-z]*[ ,]*)+)'
  # resets 3pm (Europe/Paris); resets Oct 9, 10:30am; try again at Feb 5th, 2027 3:05 PM
  - '(resets?( at| on)?|again at) ((?<date>[a-z]{3,9} \d{1,2})(st|nd|rd|th)?(,? \d{4})?(,| at)? )?(?<time>\d{1,2}(:\d\d)? ?[ap]m|\d{1,2}:\d\d)( \((?<zone>[\w/+-]+)\))?'
