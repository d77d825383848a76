"""What explanations call the features of sentences. They stand beside the part that has them."""

_COMPOUNDS = {
    r"\((.+)\) × \((.+)\)": "({0}) × ({1})",
    "(.+) × rarity": "{0}, weighted by rarity",
    "(.+), tag=(?P<tag>.+)": "{0}, tagged {tag}",
    "(.+), label=(?P<label>.+)": "{0}, as {label}",
}
_OF_MATCHES = {
    "same form": "same word",
    "alike": "similar words",
    "unlike": "unrelated words",
    "spelling": "similar spelling",
    "synonym": "synonyms",
    "antonym": "antonyms",
    "derived": "one word derives from the other",
    "sibling": "two kinds of one thing",
    "hypernym": "b's word is more general",
    "hyponym": "b's word is more specific",
    "hypernym or hyponym": "one word is more general",
    "hypernym and hyponym": "each word can be the more general",
    "whole": "a's word is a part of b's",
    "part": "b's word is a part of a's",
    "whole or part": "one is a part of the other",
    "whole and part": "each can be a part of the other",
    "cosine alone": "similar meaning",
    "cosine in context": "similar meaning in context",
    "alike, other label": "similar words with other dependencies",
    "unlike, same label": "unrelated words with the same dependency",
    "distance": "distance between their places",
    "other entity": "different entities",
    "entity and none": "only one is an entity",
    "other number": "different numbers",
    "number and none": "only one is a number",
    "negation lost": "negated only in a",
    "negation gained": "negated only in b",
    "modality lost": "a modal verb only in a",
    "modality gained": "a modal verb only in b",
    "negation lost or gained": "negated in only one text",
    "modality lost or gained": "a modal verb in only one text",
    "role kept": "the verbs share an argument",
    "polarity differs": "one denies the other",
    "polarity differs, no role kept": "one denies the other, with no shared argument",
    "(.+), other verb": "{0}, with another verb",
}
_OF_DELETIONS = {
    "any": "any deletion",
    "rarity": "rare word",
    "tag=(?P<tag>.+)": "tagged {tag}",
    "label=(?P<label>.+)": "dependency {label}",
    "entity=(?P<kind>.+)": "entity of type {kind}",
    "word=(?P<word>.+)": "the word “{word}”",
    "modal": "modal verb",
    "position": "late in the text",
    "has a twin": "the other text has the word",
    "new": "word that the other text lacks",
    "new, and so is its head": "the other text lacks it and its head",
    "remoteness alone": "far in meaning from the other text",
    "remoteness in context": "far from the other text, in context",
}
_OF_EDGES = {
    "alike ends": "similar heads and dependents",
    "alike heads only": "only the heads are similar",
    "alike dependents only": "only the dependents are similar",
    "unlike ends": "unrelated heads and dependents",
    "same label": "same dependency",
    "alike ends, other label": "similar words, linked by another dependency",
    "alike ends, other order": "similar words, in the other order",
    "other dependent, with a twin elsewhere": "the dependents belong elsewhere",
    "new dependent": "the other text lacks the dependent",
    "new head": "the other text lacks the head",
    "both ends recur": "the other text has both words",
    "both ends recur, entity": "the other text has the entity and its head",
    "recurs reversed": "the other text has the edge reversed",
}
# For a symmetric task, "a or b" is the larger of the two sides' values, and "a and b" the smaller.
_SHARES = {
    "a": "share of a's {} that b has",
    "b": "share of b's {} that a has",
    "a or of b": "larger share of {} in common",
    "a and of b": "smaller share of {} in common",
}
_SHARED = {
    "1-grams": "words",
    r"(?P<n>\d)-grams": "{n}-word phrases",
    "rare words": "rare words",
    "spelling": "content words",
    "meaning alone": "word meanings",
    "meaning in context": "meaning in context",
}
_OF_PAIRS = {
    **{
        f"{name} shared, of {side}": share.format(what)
        for name, what in _SHARED.items()
        for side, share in _SHARES.items()
    },
    "cosine of the texts": "similar meaning of the texts",
    "(.+) only in (?P<side>[ab])": "a {0} that only {side} has",
    "(.+) only in a or in b": "a {0} that only one text has",
    "(.+) only in a and in b": "each text has a {0} of its own",
    "log new words in (?P<side>[ab])": "words that only {side} has",
    "log new words in a or in b": "larger count of unshared words",
    "log new words in a and in b": "smaller count of unshared words",
    "log length of (?P<side>[ab])": "length of {side}",
    "log length of a or of b": "length of the longer text",
    "log length of a and of b": "length of the shorter text",
    "leaps between words of a": "how far b scatters a's words",
    "leaps between words of b": "how far a scatters b's words",
    "leaps between words of a or of b": "larger scatter of the shared words",
    "leaps between words of a and of b": "smaller scatter of the shared words",
    "(?P<cue>who|where|when): b has a new .+": "a asks {cue}, and b says {cue}",
    "(?P<cue>who|where|when): b has none": "a asks {cue}, and b does not say",
    "many: b has a new .+": "a asks for an amount, and b gives one",
    "many: b has none": "a asks for an amount, and b gives none",
    "b defines": "b's main verb is “be”",
}
_OF_EVIDENCE = {
    "two sentences": "evidence of two sentences",
    "two sentences, with a pronoun": "two sentences, linked by a pronoun",
    "opens the text": "the evidence opens the text",
    "telling words shared": "share of the claim's key words in the evidence",
}
GLOSSARY = _COMPOUNDS | _OF_MATCHES | _OF_DELETIONS | _OF_EDGES | _OF_PAIRS | _OF_EVIDENCE
