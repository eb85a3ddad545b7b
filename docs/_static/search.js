// Searches the sections that _extensions/section_search.py lists. The stemmer is Sphinx's.
(() => {
  const WORD = /([\p{L}\p{N}]+)/u;
  const EXCERPT_WORDS = 45;
  const WORDS_BEFORE_MATCH = 12;
  const stopwords = new Set(window.manualIndex.stopwords);
  const stemmer = new window.Stemmer();
  const knownStems = new Map();

  /** A word's stem. "colour" and "color" have the same stem, and so do "-ise" and "-ize". */
  function stemOf(word) {
    if (!knownStems.has(word)) {
      const spelling = word
        .toLowerCase()
        .replace(/(?<=\w{3})our/, "or")
        .replace(/(?<=\w{3}[iy])s(?=e|ing|ation)/, "z");
      knownStems.set(word, stemmer.stemWord(spelling));
    }
    return knownStems.get(word);
  }

  const wordsOf = (text) => text.split(WORD).filter((_, i) => i % 2);
  const stemsOf = (text) => wordsOf(text).map(stemOf);
  const hasPhrase = (stems, phrase) =>
    ` ${stems.join(" ")} `.includes(` ${phrase.join(" ")} `);
  const count = (stems, term) => stems.filter((stem) => term.has(stem)).length;

  const entries = window.manualIndex.entries.map((entry) => ({
    ...entry,
    pageStems: stemsOf(entry.page),
    titleStems: stemsOf(entry.title),
    textStems: entry.passages.flatMap(stemsOf),
  }));
  const vocabulary = [...new Set(knownStems.values())];

  /** The stems that match a word. A word that the manual lacks may be the start of others. */
  function termOf(word) {
    const stem = stemOf(word);
    if (vocabulary.includes(stem)) return new Set([stem]);
    return new Set(vocabulary.filter((other) => other.startsWith(stem)));
  }

  function parse(text) {
    const all = wordsOf(text);
    const telling = all.filter((word) => !stopwords.has(word.toLowerCase()));
    const words = telling.length ? telling : all;
    return { text, words, terms: words.map(termOf), phrase: all.map(stemOf) };
  }

  /** 0 if the entry lacks a word. A heading counts most, and then words that stand together. */
  function score(entry, { terms, phrase }) {
    const { pageStems, titleStems, textStems } = entry;
    let total = 0;
    for (const term of terms) {
      const inText = count(textStems, term);
      const inTitle = count(titleStems, term) ? 3 + 3 / titleStems.length : 0;
      const inPage = count(pageStems, term) ? 0.5 : 0;
      if (!(inText || inTitle || inPage)) return 0;
      total += inTitle + inPage + (3 * inText) / (inText + 2);
    }
    if (phrase.length > 1 && hasPhrase(titleStems, phrase)) total *= 2;
    if (phrase.length > 1 && hasPhrase(textStems, phrase)) total *= 2;
    return titleStems.join() === phrase.join() ? 3 * total : total;
  }

  /** The manual comes before the reference, unless the query is a full name, with its dots. */
  function search(query) {
    const isNamed = (entry) =>
      entry.title === query.text && entry.title.includes(".");
    const rank = (entry) => (isNamed(entry) ? -1 : entry.rank);
    return entries
      .map((entry) => ({ ...entry, score: score(entry, query) }))
      .filter((entry) => entry.score)
      .sort((a, b) => rank(a) - rank(b) || b.score - a.score);
  }

  function element(tag, properties, ...children) {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children);
    return node;
  }

  /** The first passage that has most of the query. A name or a term gets its definition. */
  function bestPassage(entry, { terms, phrase }) {
    if (entry.titleStems.join() === phrase.join()) return entry.passages[0];
    const merits = entry.passages.map(stemsOf).map((stems) => {
      const matched = terms.filter((term) => count(stems, term));
      return matched.length + Number(hasPhrase(stems, phrase));
    });
    return entry.passages[merits.indexOf(Math.max(...merits))];
  }

  /** The part of a passage around its first match, as text and highlighted words. */
  function excerpt(passage, { terms }) {
    const pieces = passage.split(WORD); // the words have the odd indices
    const matches = pieces.map(
      (piece, i) => i % 2 === 1 && terms.some((term) => term.has(stemOf(piece))),
    );
    const wanted = matches.indexOf(true) - 2 * WORDS_BEFORE_MATCH;
    const start = Math.max(0, Math.min(wanted, pieces.length - 2 * EXCERPT_WORDS));
    const end = start + 2 * EXCERPT_WORDS + 1;
    const nodes = pieces.map((piece, i) =>
      matches[i] ? element("span", { className: "highlighted" }, piece) : piece,
    );
    return [
      start ? "… " : "",
      ...nodes.slice(start, end),
      end < pieces.length ? " …" : "",
    ];
  }

  function result(entry, query) {
    const { page, title, file, anchor } = entry;
    const highlight = query.words.filter((word) => word.length > 2).join(" ");
    const href = `${file}?${new URLSearchParams({ highlight })}#${anchor}`;
    const context = excerpt(bestPassage(entry, query), query);
    return element(
      "li",
      {},
      element("a", { href }, title),
      title === page ? "" : element("small", {}, ` in ${page}`),
      element("p", { className: "context" }, ...context),
    );
  }

  function summary(text, number) {
    if (!text) return "Type some words in the search box.";
    if (!number) return `No section has all the words of “${text}”.`;
    return `${number} ${number === 1 ? "result" : "results"} for “${text}”.`;
  }

  const text = (new URLSearchParams(location.search).get("q") ?? "").trim();
  const query = parse(text);
  const found = search(query);
  document.querySelector("input[name=q]").value = text;
  document
    .querySelector("#search-results ul.search")
    .append(...found.map((entry) => result(entry, query)));
  document.querySelector("#search-results .search-summary").textContent =
    summary(text, found.length);
})();
