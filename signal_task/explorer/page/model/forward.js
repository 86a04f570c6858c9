// The model's forward pass, as in signal_task/nn. A matrix is a list of rows; n is the positions.

import { times, total } from "../lists.js";
import { added, gelu, inner, linear, sigmoid, softmax, weightedSum } from "./maths.js";
import { MIXERS, convolved } from "./mixers.js";
import { SCHEMES } from "./schemes.js";

const ACTIVATIONS = { relu: (x) => Math.max(x, 0), gelu };

// From base64 of float32, to nested objects by the dots in the names.
export function unpacked(shapes, packed) {
  const values = new Float32Array(Uint8Array.from(atob(packed), (x) => x.charCodeAt(0)).buffer);
  let used = 0;
  const take = (n) => {
    used += n;
    return Array.from(values.subarray(used - n, used));
  };
  const weights = {};
  for (const [name, shape] of shapes) {
    const parts = name.split(".");
    let owner = weights;
    for (const part of parts.slice(0, -1)) {
      owner[part] ??= {};
      owner = owner[part];
    }
    const rowSize = shape.slice(1).reduce((a, b) => a * b, 1);
    owner[parts.at(-1)] = shape.length > 1 ? times(shape[0], () => take(rowSize)) : take(shape[0]);
  }
  return weights;
}

function layerNorm(w, x) {
  return !w
    ? x
    : x.map((row) => {
        const mean = total(row) / row.length;
        const centred = row.map((value) => value - mean);
        const spread = Math.sqrt(inner(centred, centred) / row.length + 1e-5);
        return centred.map((value, d) => (value / spread) * w.weight[d] + w.bias[d]);
      });
}

// `place` has the mixer, the scheme, its weights, the ids and the mask. The decoder has none.
// `kept` has each head's keys and values of earlier positions, and those of `x` are added to it.
function attention(
  spec,
  w = {},
  queries,
  x,
  { mixer = MIXERS.softmax, scheme = {}, table, ids = [], causal } = {},
  kept = [],
) {
  const heads = spec.heads ?? 1;
  const size = x[0].length / heads;
  const projected = [linear(w.query, queries), linear(w.key, x), linear(w.value, x)];
  const mixed = queries.map(() => []);
  const weights = times(heads, (head) => {
    kept[head] ??= { keys: [], values: [] };
    const { keys, values } = kept[head];
    const start = keys.length;
    const slice = (row) => row.slice(head * size, (head + 1) * size);
    let [q, k, v] = projected.map((rows) => rows.map(slice));
    if (scheme.rotate)
      [q, k] = [q, k].map((rows) =>
        rows.map((row, i) => scheme.rotate(spec.scheme, row, ids[start + i])),
      );
    keys.push(...k);
    values.push(...v);
    mixer.keep?.(w.mixer, x, kept[head], head, slice);
    if (spec.log_length) q = q.map((row) => row.map((value) => value * Math.log(keys.length)));
    return q.map((query, row) => {
      const i = start + row;
      const inSight = causal || mixer.leftToRight ? i + 1 : keys.length;
      const pair = { head, heads, query: ids[i], key: null, inSight, keys: keys.length };
      let scores = mixer.scores(query, kept[head], i);
      for (let j = 0; j < scores.length; j++) {
        pair.key = ids[j];
        scores[j] = scores[j] / Math.sqrt(size) + (scheme.bias?.(table, spec.scheme, pair) ?? 0);
      }
      scores = scheme.rescore?.(table, scores, query, i) ?? scores;
      const shares = softmax(scores.fill(-Infinity, inSight));
      mixed[row].push(...weightedSum(shares, values));
      return shares;
    });
  });
  return [linear(w.final_fc_layer, mixed), weights];
}

// Each gives the logits (outputs, classes) and its attention (heads, outputs, n).
export const DECODERS = {
  Tagger: (spec, w, x) => [linear(w.classify, x), []],
  Classifier: (spec, w, x) => {
    const [update, weights] = attention(spec, w.attention, w.queries, x);
    return [linear(w.classify, layerNorm(w.norm, added(w.queries, update))), weights];
  },
  Summer: (spec, w, x) => {
    const gate = (score) => (spec.round_gates ? Number(score > 0) : sigmoid(score));
    const gates = w.queries.map((query) =>
      x.map((row) => gate(inner(query, row) / Math.sqrt(row.length))),
    );
    return [
      gates
        .map(total)
        .map((sum) =>
          times(x.length - spec.signals + 1, (count) => -spec.sharpness * Math.abs(sum - count)),
        ),
      [gates],
    ];
  },
};

// With the same `memory` each time, a causal model may be given a text in pieces.
export function forward(spec, { encoder, decoder }, tokens, ids, memory = { read: 0, layers: [] }) {
  const [scheme, size, mixers] = [SCHEMES[spec.pos_enc], spec.hidden, spec.mixer.split(",")];
  const place = { scheme, table: encoder.scheme, ids, causal: spec.causal };
  const vectors =
    scheme.vector &&
    tokens.map((_, row) => {
      const i = memory.read + row;
      return times(size, (d) =>
        scheme.vector(encoder.scheme, spec.scheme, { id: ids[i], i, d, size }),
      );
    });
  memory.read += tokens.length;
  let x = tokens.map((token) => encoder.embed.weight[token]);
  if (vectors) x = added(x, vectors);
  const maps = times(spec.num_enc_layers, (number) => {
    const w = encoder.layers?.[number] ?? {};
    memory.layers[number] ??= { inputs: [], heads: [] };
    const { inputs, heads } = memory.layers[number];
    const y = spec.conv
      ? convolved(w.before_attention[1], layerNorm(w.before_attention[0], x), inputs)
      : layerNorm(w.before_attention, x);
    const mixer = MIXERS[mixers[number % mixers.length]];
    const [update, weights] = attention(spec, w.attention, y, y, { ...place, mixer }, heads);
    x = layerNorm(w.attention_norm, added(x, update));
    if (w.widen) {
      const wide = linear(w.widen, layerNorm(w.before_feed_forward, x)).map((row) =>
        row.map(ACTIVATIONS[spec.activation]),
      );
      x = layerNorm(w.feed_forward_norm, added(x, linear(w.narrow, wide)));
    }
    return weights;
  });
  const [logits, read] = DECODERS[spec.decoder](spec, decoder, layerNorm(encoder.last_norm, x));
  return {
    logits,
    self_attention: maps,
    decoder_attention: read,
    position_norms: vectors?.map((row) => Math.hypot(...row)) ?? null,
  };
}
