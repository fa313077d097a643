"""Trains skip-gram on gensim's fastest path (corpus_file), or with --score rates given vectors.

Counting the vocabulary is left out of the time.
"""

import argparse
import json
import time

from gensim.models import KeyedVectors, Word2Vec


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", help="a corpus, or with --score a word2vec text file")
    parser.add_argument("pairs", help="pairs of words with their similarity")
    parser.add_argument("--score", action="store_true")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    result = {}
    if args.score:
        vectors = KeyedVectors.load_word2vec_format(args.path)
    else:
        model = Word2Vec(
            vector_size=100,
            window=5,
            negative=5,
            sample=1e-4,
            min_count=5,
            sg=1,
            alpha=0.05,
            workers=1,
            seed=args.seed,
        )
        model.build_vocab(corpus_file=args.path)
        start = time.perf_counter()
        model.train(corpus_file=args.path, total_words=model.corpus_total_words, epochs=3)
        result["words_per_second"] = 3 * model.corpus_total_words / (time.perf_counter() - start)
        vectors = model.wv
    print(json.dumps(result | {"wordsim353": float(vectors.evaluate_word_pairs(args.pairs)[1][0])}))


if __name__ == "__main__":
    main()
