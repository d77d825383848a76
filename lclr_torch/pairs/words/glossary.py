"""What explanations call the features of word alignment."""

_COMPOUNDS = {
    "in (?P<side>[ab]): (.+)": "adjacent in {side}: {1}",
    "(.+?): (.+)": "{0}: {1}",
}
_OF_LINKS = {
    "link": "any link",
    "cosine": "similar meaning",
    "centred cosine": "similar meaning, less the sentence's",
    "strength": "mutual preference",
    "root of strength": "root of mutual preference",
    "log odds from a": "how much a's word prefers b's",
    "log odds from b": "how much b's word prefers a's",
    "best of (?P<side>[ab])'s word": "best link of {side}'s word",
    "best of both": "best link of both words",
    "(?P<side>[ab])'s word is free": "{side}'s word has no clear partner",
    "one is free": "one has no clear partner",
    "share of free words": "share of words with no clear partner",
    "share of words that recur": "share of words in common",
    "both are marks": "both are punctuation",
    "one is a mark": "only one is punctuation",
    "spelling": "similar spelling",
    "other word": "different words",
    "log lengths": "long words",
    "difference of log lengths": "words of unequal length",
    "distance from the diagonal": "distance between their places",
    "share of the gap between them": "in a small gap between sure links",
    "in step with them": "in step with the sure links",
    "out of step with them": "out of step with the sure links",
}
_OF_NEIGHBOURS = {
    "neighbours": "any two links",
    "the stronger's strength": "mutual preference in the stronger link",
    "root of the weaker's strength": "root of mutual preference in the weaker link",
    "the weaker's cosine": "similar meaning in the weaker link",
    "adds a free word (?P<where>.+)": "adds a spare word {where}",
    "adds a short free word (?P<where>.+)": "adds a short spare word {where}",
    "adds a mark": "adds punctuation",
}
_OF_PAIRS = {
    "length ratio": "how much longer a is than b",
    "length ratio, squared": "how much the lengths differ",
}
GLOSSARY = _COMPOUNDS | _OF_LINKS | _OF_NEIGHBOURS | _OF_PAIRS
