// The lines of benches/closures/, in its order. As is usual in CUDA, nothing checks an index, indices have 32 bits, and
// structs are aligned for wide loads. Arguments are words, and a row runs if its name has one.
#include <cuda_bf16.h>

#include <numeric>

#include "closures.cuh"

template <class T, int N>
struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Array {
  T items[N];
  __host__ __device__ T& operator[](int i) { return items[i]; }
  __host__ __device__ const T& operator[](int i) const { return items[i]; }
};

// Text

struct Fields {
  int n;
  const u32* starts;
  const u8* text;
};

Fields fields(Bench& bench, int count, u32 longest, const std::string& alphabet) {
  int bytes;
  const int n = size(count, 5000);
  const u32* starts = bench.starts(n, longest, bytes);
  const u8* letters = bench.upload(std::vector<u8>(alphabet.begin(), alphabet.end()));
  const int len = alphabet.size();
  return {n, starts, bench.tabulate<u8>(bytes, [=] __device__(int i) { return letters[below(1, i, len)]; })};
}

__device__ bool is_digit(u8 byte) { return byte >= '0' && byte <= '9'; }
__device__ bool is_lower(u8 byte) { return byte >= 'a' && byte <= 'z'; }
__device__ bool is_upper(u8 byte) { return byte >= 'A' && byte <= 'Z'; }

__device__ u32 parse_integer(int field, Table<u32> starts, Table<u8> text) {
  constexpr u32 GREATEST = 0x7FFFFFFF;
  u32 value = 0;
  for (u32 at = starts[field], end = starts[field + 1]; at < end; ++at) {
    const u32 digit = text[at] - '0';
    if (digit > 9 || value > GREATEST / 10) return NONE;
    value = 10 * value + digit;
    if (value > GREATEST) return NONE;
  }
  return value;
}

void time_parse_integer(Bench& bench) {
  const Fields in = fields(bench, 1 << 24, 11, "012345678901234567890123456789x");
  bench.filter(INDICES, in.n, [=] __device__(int field) { return parse_integer(field, in.starts, in.text); });
}

__device__ u32 parse_decimal(int field, Table<u32> starts, Table<u8> text) {
  u32 value = 0;
  bool is_negative = false;
  int decimals = -1;
  for (u32 start = starts[field], end = starts[field + 1], at = start; at < end; ++at) {
    const u8 byte = text[at];
    if (byte == '-' && at == start) {
      is_negative = true;
    } else if (byte == '_' && decimals < 0) {
    } else if (byte == '.' && decimals < 0) {
      decimals = 0;
    } else if (is_digit(byte) && decimals == 2) {
    } else if (is_digit(byte) && value < 1000000) {
      value = 10 * value + (byte - '0');
      if (decimals >= 0) ++decimals;
    } else {
      return NONE;
    }
  }
  for (int count = max(decimals, 0); count < 2; ++count) value *= 10;
  return is_negative ? 1000000000 - value : 1000000000 + value;
}

void time_parse_decimal(Bench& bench) {
  const Fields in = fields(bench, 1 << 24, 10, "012345678901234567890123456789...-_");
  bench.every_consumer(INDICES, in.n, [=] __device__(int field) { return parse_decimal(field, in.starts, in.text); });
}

enum Token { SPACE, NAME, NUMBER, QUOTED, SIGN };

__device__ u32 count_tokens(int field, Table<u32> starts, Table<u8> text) {
  Token token = SPACE;
  u32 count = 0;
  for (u32 at = starts[field], end = starts[field + 1]; at < end; ++at) {
    const u8 byte = text[at];
    const Token next = token == QUOTED && byte == '"'                                       ? SPACE
                       : token == QUOTED || byte == '"'                                     ? QUOTED
                       : is_lower(byte) || byte == '_' || (token == NAME && is_digit(byte)) ? NAME
                       : is_digit(byte)                                                     ? NUMBER
                       : byte == ' '                                                        ? SPACE
                                                                                            : SIGN;
    if (next == SIGN || (next != token && next != SPACE)) ++count;
    token = next;
  }
  return count;
}

void time_count_tokens(Bench& bench) {
  const Fields in = fields(bench, 1 << 22, 64, "abcdefghij_0123456     +-*(),\"");
  bench.scan(INDICES, in.n, [=] __device__(int field) { return count_tokens(field, in.starts, in.text); });
}

__device__ u32 sum_varints(int field, Table<u32> starts, Table<u8> text) {
  u32 at = starts[field];
  const u32 end = starts[field + 1];
  const auto next = [&] {
    u32 value = 0;
    for (int shift = 0; shift < 28; shift += 7) {
      if (at >= end) return NONE;
      const u8 byte = text[at++];
      value |= u32(byte & 0x7F) << shift;
      if (byte < 0x80) return value;
    }
    return NONE;
  };
  u32 sum = 0;
  for (u32 value; (value = next()) != NONE;) sum += value;
  return sum;
}

void time_sum_varints(Bench& bench) {
  std::string bytes(256, 0);
  std::iota(bytes.begin(), bytes.end(), 0);
  const Fields in = fields(bench, 1 << 23, 32, bytes);
  bench.fold(INDICES, in.n, [=] __device__(int field) { return sum_varints(field, in.starts, in.text); });
}

__device__ u32 find_word(int field, Table<u32> starts, Table<u8> text, Table<u8> word, int word_len) {
  const u8* line = text + starts[field];
  const int last = int(starts[field + 1] - starts[field]) - word_len;
  for (int at = 0; at <= last; ++at) {
    int i = 0;
    while (i < word_len && line[at + i] == word[i]) ++i;
    if (i == word_len) return at;
  }
  return NONE;
}

void time_find_word(Bench& bench) {
  const Fields in = fields(bench, 1 << 22, 64, "ACGT");
  const u8* word = bench.upload<u8>({'G', 'A', 'T'});
  int len = 3;
  bench.filter(INDICES, in.n, [=] __device__(int field) { return find_word(field, in.starts, in.text, word, len); });
}

using Moves = Array<u8, 16>;

__device__ u32 run_automaton(int field, Table<u32> starts, Table<u8> text, Table<Moves> moves) {
  u32 state = 1;
  for (u32 at = starts[field], end = starts[field + 1]; at < end; ++at) {
    state = moves[state][text[at] - 'a'];
    if (state == 0) break;
  }
  return state;
}

void time_run_automaton(Bench& bench) {
  const Fields in = fields(bench, 1 << 23, 32, "abcdefghijklmnop");
  const auto* moves = reinterpret_cast<Moves*>(bench.tabulate<u8>(64 * 16, Uniform{2, 64}));
  bench.map(INDICES, in.n, [=] __device__(int field) { return run_automaton(field, in.starts, in.text, moves); });
}

__device__ u32 hash_word(int field, Table<u32> starts, Table<u8> text) {
  u32 hash = 2166136261;
  for (u32 at = starts[field], end = starts[field + 1]; at < end; ++at) {
    const u8 letter = text[at];
    if (is_lower(letter) || is_upper(letter)) hash = (hash ^ (is_upper(letter) ? letter | 0x20 : letter)) * 16777619;
  }
  return hash >> 1;
}

void time_hash_word(Bench& bench) {
  const Fields in = fields(bench, 1 << 24, 12, "etaoinshrdlucmfwETAOINSH'-");
  bench.groups(INDICES, in.n, [=] __device__(int field) { return hash_word(field, in.starts, in.text); });
}

// Trees

constexpr int FEATURES = 16, TREES = 16, TREE_NODES = 1 << 10, BOXES = 1 << 15, TRIE_NODES = 1 << 18;

const float* units(Bench& bench, int len, u64 seed) {
  return bench.tabulate<float>(len, [=] __device__(int i) { return unit(seed, i); });
}

struct alignas(16) Split {
  u32 feature;
  float threshold;
  u32 left, right;
};

__device__ Split split(int i) {
  const int place = i % TREE_NODES;
  const bool is_leaf = place >= TREE_NODES / 2 || (place >= 8 && below(2, i, 6) == 0);
  const u32 left = is_leaf ? 0 : i + place;
  return {below(4, i, FEATURES), unit(5, i), left, is_leaf ? below(3, i, 1000) : left + 1};
}

__device__ u32 score_forest(int row, Table<float> features, Table<Split> nodes, Table<u32> roots, int trees) {
  u32 score = 0;
  for (int tree = 0; tree < trees; ++tree) {
    Split node = nodes[roots[tree]];
    while (node.left != 0) {
      const bool goes_left = features[row * FEATURES + node.feature] < node.threshold;
      node = nodes[goes_left ? node.left : node.right];
    }
    score += node.right;
  }
  return score;
}

void time_score_forest(Bench& bench) {
  const int n = size(1 << 20, 5000);
  const float* features = units(bench, n * FEATURES, 1);
  const Split* nodes = bench.tabulate<Split>(TREES * TREE_NODES, [] __device__(int i) { return split(i); });
  const u32* roots = bench.tabulate<u32>(TREES, [] __device__(int tree) { return tree * TREE_NODES + 1; });
  int trees = TREES;
  bench.fold(INDICES, n, [=] __device__(int row) { return score_forest(row, features, nodes, roots, trees); });
}

struct alignas(16) Bounds {
  float2 low, high;
};

__device__ Bounds bounds(int node) {
  float low[2] = {0, 0}, width[2] = {1, 1};
  const int depth = 31 - __clz(max(node, 1));
  for (int level = 0; level < depth; ++level) {
    width[level % 2] /= 2;
    if (node >> (depth - 1 - level) & 1) low[level % 2] += width[level % 2];
  }
  const float margin = (node < BOXES / 2 ? 0.5f : unit(3, node) - 0.5f) / 128;
  return {{low[0] - margin, low[1] - margin}, {low[0] + width[0] + margin, low[1] + width[1] + margin}};
}

__device__ u32 stab_boxes(float2 point, Table<Bounds> boxes, u32 len) {
  u32 stack[32];
  stack[0] = 1;
  int depth = 1;
  u32 sum = 0;
  while (depth > 0) {
    const u32 node = stack[--depth];
    const Bounds box = boxes[node];
    if (point.x < box.low.x || point.x > box.high.x || point.y < box.low.y || point.y > box.high.y) continue;
    if (node >= len / 2) {
      sum += node;
    } else {
      stack[depth] = 2 * node;
      stack[depth + 1] = 2 * node + 1;
      depth += 2;
    }
  }
  return sum > 0 ? sum : NONE;
}

void time_stab_boxes(Bench& bench) {
  const int n = size(1 << 22, 5000);
  const float2* points = bench.tabulate<float2>(n, [] __device__(int i) { return float2{unit(1, i), unit(2, i)}; });
  const Bounds* boxes = bench.tabulate<Bounds>(BOXES, [] __device__(int node) { return bounds(node); });
  u32 len = BOXES;
  bench.every_consumer(points, n, [=] __device__(float2 point) { return stab_boxes(point, boxes, len); });
}

__device__ u32 find_root(u32 member, Table<u32> parents) {
  while (parents[member] != member) member = parents[member];
  return member;
}

void time_find_root(Bench& bench) {
  const int n = size(1 << 23, 5000);
  const u32* members = bench.random(n, 1, 1 << 16);
  const u32* parents =
      bench.tabulate<u32>(1 << 16, [] __device__(u32 i) { return below(2, i, 16) == 0 ? i : below(3, i, i + 1); });
  bench.map(members, n, [=] __device__(u32 member) { return find_root(member, parents); });
}

struct TrieNode {
  u32 children[4], route;
};

__device__ TrieNode trie_node(u32 i) {
  TrieNode node;
  for (int digit = 0; digit < 4; ++digit) {
    const u32 child = 4 * i + digit + 1;
    node.children[digit] = child < TRIE_NODES && (i < 5 || below(2, child, 8) > 0) ? child : 0;
  }
  node.route = below(3, i, 3) == 0 ? i : 0;
  return node;
}

__device__ u32 longest_prefix(u32 key, Table<TrieNode> trie) {
  u32 node = 0, best = NONE;
  for (int shift = 0; shift < 32; shift += 2) {
    node = trie[node].children[(key >> shift) % 4];
    if (node == 0) break;
    if (trie[node].route != 0) best = trie[node].route;
  }
  return best;
}

void time_longest_prefix(Bench& bench) {
  const int n = size(1 << 24, 5000);
  const u32* keys = bench.random(n, 1, 1ull << 32);
  const TrieNode* trie = bench.tabulate<TrieNode>(TRIE_NODES, [] __device__(int i) { return trie_node(i); });
  bench.groups(keys, n, [=] __device__(u32 key) { return longest_prefix(key, trie); });
}

// Searches

constexpr u32 SLOTS = 1 << 20, KEYS = SLOTS / 4 * 5, LISTS = 1 << 14, LIST_ROOM = 32;
constexpr u32 CUSTOMERS = 1 << 20, PRODUCTS = 1 << 16, DAYS = 2500;

const uint2* random_pairs(Bench& bench, int len, u64 bound) {
  return bench.tabulate<uint2>(len, [=] __device__(int i) { return uint2{below(1, i, bound), below(2, i, bound)}; });
}

__device__ u32 binary_search(u32 query, Table<u32> sorted, u32 len) {
  u32 low = 0, high = len;
  while (low < high) {
    const u32 middle = (low + high) / 2;
    if (sorted[middle] < query) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

void time_binary_search(Bench& bench) {
  const int n = size(1 << 23, 5000);
  int end, len = (1 << 20) + 1;
  const u32* sorted = bench.starts(len - 1, 100, end);
  bench.map(bench.random(n, 1, end), n, [=] __device__(u32 query) { return binary_search(query, sorted, len); });
}

__host__ __device__ u32 hash(u32 key, u32 seed) {
  const u32 mixed = (key ^ seed) * 0x9E3779B1;
  return (mixed ^ (mixed >> 15)) * 0x85EBCA6B >> 8;
}

struct alignas(8) Slot {
  u32 key, value;
};

std::vector<Slot> filled_slots() {
  std::vector<Slot> slots(SLOTS);
  for (u32 key = 1; key < KEYS; key += 2) {
    u32 at = hash(key, 0) % SLOTS;
    while (slots[at].key != 0) at = (at + 1) % SLOTS;
    slots[at] = {key, key / 3};
  }
  return slots;
}

__device__ u32 probe_slots(u32 key, Table<Slot> slots, u32 len) {
  const u32 mask = len - 1;
  for (u32 at = hash(key, 0) & mask;; at = (at + 1) & mask) {
    const Slot slot = slots[at];
    if (slot.key == 0) return NONE;
    if (slot.key == key) return slot.value;
  }
}

void time_probe_slots(Bench& bench) {
  const int n = size(1 << 24, 5000);
  const Slot* slots = bench.upload(filled_slots());
  u32 len = SLOTS;
  bench.filter(bench.random(n, 1, KEYS), n, [=] __device__(u32 key) { return probe_slots(key, slots, len); });
}

using Bucket = Array<u32, 4>;
constexpr u32 FIRST_SEED = 0, SECOND_SEED = 0x5BD1E995;

std::vector<Bucket> filled_buckets() {
  std::vector<Bucket> buckets(SLOTS / 4);
  for (u32 key = 1; key < KEYS; key += 2) {
    for (const u32 seed : {FIRST_SEED, SECOND_SEED}) {
      u32* held = buckets[hash(key, seed) % (SLOTS / 4)].items;
      if (u32* free = std::find(held, held + 4, 0); free != held + 4) {
        *free = key;
        break;
      }
    }
  }
  return buckets;
}

__device__ u32 probe_buckets(u32 key, Table<Bucket> buckets, u32 len) {
  const auto search = [&](u32 seed) -> u32 {
    const u32 bucket = hash(key, seed) % len;
    const Bucket held = buckets[bucket];
    for (int place = 0; place < 4; ++place) {
      if (held[place] == key) return 4 * bucket + place + 1;
    }
    return 0;
  };
  const u32 first = search(FIRST_SEED);
  return first != 0 ? first : search(SECOND_SEED);
}

void time_probe_buckets(Bench& bench) {
  const int n = size(1 << 24, 5000);
  const Bucket* buckets = bench.upload(filled_buckets());
  u32 len = SLOTS / 4;
  bench.scan(bench.random(n, 1, KEYS), n, [=] __device__(u32 key) { return probe_buckets(key, buckets, len); });
}

__device__ u32 test_bloom(u32 key, Table<u64> words, u32 len, u32 hashes) {
  for (u32 seed = 0; seed < hashes; ++seed) {
    const u32 bit = hash(key, seed) % (64 * len);
    if (!(words[bit / 64] >> bit % 64 & 1)) return NONE;
  }
  return key;
}

void time_test_bloom(Bench& bench) {
  const int n = size(1 << 24, 5000);
  u32 len = 100003, hashes = 6;
  const u32* keys = bench.random(n, 1, 1u << 31);
  const u64* words = bench.tabulate<u64>(len, [] __device__(int i) { return bits(2, i) | bits(3, i); });
  bench.filter(keys, n, [=] __device__(u32 key) { return test_bloom(key, words, len, hashes); });
}

__device__ u32 intersect_lists(uint2 pair, Table<u32> lengths, Table<u32> members) {
  const u32 *left = members + pair.x * LIST_ROOM, *right = members + pair.y * LIST_ROOM;
  const u32 left_len = lengths[pair.x], right_len = lengths[pair.y];
  u32 i = 0, j = 0, shared = 0;
  while (i < left_len && j < right_len) {
    if (left[i] < right[j]) {
      ++i;
    } else if (left[i] > right[j]) {
      ++j;
    } else {
      ++shared;
      ++i;
      ++j;
    }
  }
  return shared;
}

void time_intersect_lists(Bench& bench) {
  const int n = size(1 << 22, 5000);
  const uint2* pairs = random_pairs(bench, n, LISTS);
  const u32* lengths = bench.random(LISTS, 3, LIST_ROOM + 1);
  const u32* members =
      bench.tabulate<u32>(LISTS * LIST_ROOM, [] __device__(int i) { return i % LIST_ROOM * 3 + below(4, i, 3); });
  bench.fold(pairs, n, [=] __device__(uint2 pair) { return intersect_lists(pair, lengths, members); });
}

struct alignas(16) Sale {
  u32 customer, product, day, quantity;
};
struct alignas(4) Customer {
  u16 nation, segment;
};
struct alignas(8) Product {
  u32 price, category;
};

__device__ u32 star_join(Sale sale, Table<Customer> customers, u32 known, Table<Product> products, Table<u8> years) {
  if (sale.customer >= known) return NONE;
  const Customer customer = customers[sale.customer];
  if (customer.segment == 0) return NONE;
  const Product product = products[sale.product];
  if (product.category >= 6) return NONE;
  const u8 year = years[sale.day];
  return (product.price * sale.quantity * 25 + customer.nation) * 16 + year;
}

void time_star_join(Bench& bench) {
  const int n = size(1 << 24, 5000);
  const Sale* sales = bench.tabulate<Sale>(n, [] __device__(int i) {
    return Sale{below(1, i, CUSTOMERS / 8 * 9), below(2, i, PRODUCTS), below(3, i, DAYS), below(4, i, 50)};
  });
  const Customer* customers = bench.tabulate<Customer>(CUSTOMERS, [] __device__(int i) {
    return Customer{u16(below(5, i, 25)), u16(below(6, i, 5))};
  });
  const Product* products = bench.tabulate<Product>(PRODUCTS, [] __device__(int i) {
    return Product{below(7, i, 1000), below(8, i, 10)};
  });
  const u8* years = bench.tabulate<u8>(DAYS, [] __device__(int day) { return day / 365; });
  u32 known = CUSTOMERS;
  bench.groups(sales, n, [=] __device__(Sale sale) { return star_join(sale, customers, known, products, years); });
}

// Arithmetic

__device__ u32 collatz_steps(u32 start) {
  u64 number = start;
  u32 steps = 0;
  while (number > 1) {
    number = number % 2 == 0 ? number / 2 : 3 * number + 1;
    ++steps;
  }
  return steps;
}

void time_collatz_steps(Bench& bench) {
  const int n = size(1 << 22, 5000);
  bench.scan(bench.random(n, 1, 1 << 24), n, [] __device__(u32 start) { return collatz_steps(start); });
}

__device__ u32 gcd(u32 a, u32 b) {
  while (b != 0) {
    const u32 remainder = a % b;
    a = b;
    b = remainder;
  }
  return a;
}

void time_gcd(Bench& bench) {
  const int n = size(1 << 24, 5000);
  bench.fold(random_pairs(bench, n, 1u << 31), n, [] __device__(uint2 pair) { return gcd(pair.x, pair.y); });
}

__device__ u32 digit_sum(u32 number, u32 base) {
  u32 sum = 0;
  while (number > 0) {
    sum += number % base;
    number /= base;
  }
  return sum;
}

void time_digit_sum(Bench& bench) {
  const int n = size(1 << 24, 5000);
  u32 base = 3;
  bench.scan(bench.random(n, 1, 1ull << 32), n, [=] __device__(u32 number) { return digit_sum(number, base); });
}

__device__ u32 escape_time(u32 pixel, u32 width, u32 limit) {
  const float scale = 2.5f / width;
  const float real = fmaf(pixel % width, scale, -2.0f);
  const float imaginary = fmaf(pixel / width, scale, -1.25f);
  float x = 0, y = 0;
  for (u32 step = 0; step < limit; ++step) {
    const float next_x = fmaf(x, x, fmaf(y, -y, real));
    y = fmaf(2 * x, y, imaginary);
    x = next_x;
    if (fmaf(x, x, y * y) > 4) return step;
  }
  return NONE;
}

void time_escape_time(Bench& bench) {
  u32 width = size(2000, 70), limit = 500;
  bench.groups(INDICES, width * width, [=] __device__(int pixel) { return escape_time(pixel, width, limit); });
}

// Rows

constexpr int EMBEDDINGS = 1 << 16, COLUMNS = 1 << 16;

template <int N>
const Array<float, N>* floats(Bench& bench, int rows, u64 seed) {
  return reinterpret_cast<const Array<float, N>*>(units(bench, N * rows, seed));
}

__device__ u32 dot_rows(uint2 pair, Table<Array<float, 16>> embeddings) {
  const Array<float, 16> user = embeddings[pair.x], film = embeddings[pair.y];
  float sum = 0;
  for (int i = 0; i < 16; ++i) sum = fmaf(user[i], film[i], sum);
  return __float_as_uint(sum);
}

void time_dot_rows(Bench& bench) {
  const int n = size(1 << 23, 5000);
  const auto* embeddings = floats<16>(bench, EMBEDDINGS, 3);
  bench.map(random_pairs(bench, n, EMBEDDINGS), n, [=] __device__(uint2 pair) { return dot_rows(pair, embeddings); });
}

using Chunk = Array<__nv_bfloat16, 8>;

const Chunk* chunks(Bench& bench, int len, u64 seed) {
  const auto number = [=] __device__(int i) { return __float2bfloat16(unit(seed, i)); };
  return reinterpret_cast<Chunk*>(bench.tabulate<__nv_bfloat16>(8 * len, number));
}

__device__ u32 dot_bf16(int row, Table<Chunk> activations, Table<Chunk> weights, int len) {
  float sum = 0;
  for (int chunk = 0; chunk < len; ++chunk) {
    const Chunk x = activations[row * len + chunk], weight = weights[chunk];
    for (int i = 0; i < 8; ++i) {
      sum += __bfloat162float(__float2bfloat16(__bfloat162float(x[i]) * __bfloat162float(weight[i])));
    }
  }
  return __float_as_uint(sum);
}

void time_dot_bf16(Bench& bench) {
  const int n = size(1 << 22, 5000);
  int len = 4;
  const Chunk* activations = chunks(bench, len * n, 1);
  const Chunk* weights = chunks(bench, len, 2);
  bench.map(INDICES, n, [=] __device__(int row) { return dot_bf16(row, activations, weights, len); });
}

__device__ u32 dot_sparse(int row, Table<u32> starts, Table<u32> columns, Table<float> values, Table<float> x) {
  float sum = 0;
  for (u32 entry = starts[row], end = starts[row + 1]; entry < end; ++entry) {
    sum = fmaf(values[entry], x[columns[entry]], sum);
  }
  return __float_as_uint(sum);
}

void time_dot_sparse(Bench& bench) {
  const int n = size(1 << 21, 5000);
  int entries;
  const u32* starts = bench.starts(n, 32, entries);
  const u32* columns = bench.random(entries, 1, COLUMNS);
  const float* values = units(bench, entries, 2);
  const float* x = units(bench, COLUMNS, 3);
  bench.fold(INDICES, n, [=] __device__(int row) { return dot_sparse(row, starts, columns, values, x); });
}

using Point = Array<float, 8>;

__device__ u32 nearest_centre(Point point, Table<Point> centres, int len) {
  u32 nearest = 0;
  float least = INFINITY;
  for (int centre = 0; centre < len; ++centre) {
    const Point place = centres[centre];
    float distance = 0;
    for (int i = 0; i < 8; ++i) distance = fmaf(point[i] - place[i], point[i] - place[i], distance);
    if (distance < least) {
      least = distance;
      nearest = centre;
    }
  }
  return nearest;
}

void time_nearest_centre(Bench& bench) {
  const int n = size(1 << 22, 5000);
  int len = 64;
  const Point* centres = floats<8>(bench, len, 2);
  bench.groups(floats<8>(bench, n, 1), n, [=] __device__(Point point) { return nearest_centre(point, centres, len); });
}

using Pixel = Array<u8, 4>;

__device__ u32 sample_image(uint2 place, Table<Pixel> pixels, u32 width) {
  const auto blend = [](Pixel a, Pixel b, u32 share) {
    Pixel mixed;
    for (int i = 0; i < 4; ++i) mixed[i] = (a[i] * (256 - share) + b[i] * share) / 256;
    return mixed;
  };
  const u32 corner = place.y / 256 * width + place.x / 256;
  const Pixel top = blend(pixels[corner], pixels[corner + 1], place.x % 256);
  const Pixel bottom = blend(pixels[corner + width], pixels[corner + width + 1], place.x % 256);
  const Pixel sample = blend(top, bottom, place.y % 256);
  return sample[0] | sample[1] << 8 | sample[2] << 16 | u32(sample[3]) << 24;
}

void time_sample_image(Bench& bench) {
  const int n = size(1 << 24, 5000);
  u32 width = 1000;
  const uint2* places = random_pairs(bench, n, 256 * (width - 1));
  const auto* pixels = reinterpret_cast<const Pixel*>(bench.random(width * width, 3, 1ull << 32));
  bench.scan(places, n, [=] __device__(uint2 place) { return sample_image(place, pixels, width); });
}

__device__ u32 march_ray(int ray, Table<u8> densities, int width) {
  const int left = ray % (width / 2), slope = ray / (width / 2) % 128;
  u32 light = 0, passing = 1 << 16;
  for (int row = slope / 8; row < width / 4 + slope; ++row) {
    const u32 density = densities[row * width + left + row * slope / 256];
    if (density == 0) continue;
    light += passing * density >> 8;
    passing -= passing * density >> 6;
    if (passing < 1 << 10) break;
  }
  return light;
}

void time_march_ray(Bench& bench) {
  int width = 1000;
  const auto density = [] __device__(int i) { return below(2, i / 16, 4) == 0 ? below(1, i, 8) : 0; };
  const u8* densities = bench.tabulate<u8>(width * width, density);
  bench.map(INDICES, size(1 << 21, 5000), [=] __device__(int ray) { return march_ray(ray, densities, width); });
}

__device__ u32 first_peak(int row, Table<u32> starts, Table<u16> samples) {
  u32 at = starts[row];
  const u32 end = starts[row + 1];
  while (at < end && samples[at] < 800) ++at;
  if (at == end) return NONE;
  u32 peak = 0;
  for (; at < end && samples[at] >= 100; ++at) peak = max(peak, u32(samples[at]));
  return peak;
}

void time_first_peak(Bench& bench) {
  const int n = size(1 << 23, 5000);
  int len;
  const u32* starts = bench.starts(n, 32, len);
  const u16* samples = bench.tabulate<u16>(len, Uniform{1, 1000});
  bench.filter(INDICES, n, [=] __device__(int row) { return first_peak(row, starts, samples); });
}

// Atomics

constexpr u32 UNREACHED = ~0u;

__device__ void deposit_charge(float2 particle, Table<u8> walls, u32 width, u32* __restrict__ grid) {
  const auto [x, y] = particle;
  if (x < 0 || y < 0 || x >= width - 1 || y >= width) return;
  const u32 cell = u32(y) * width + u32(x);
  if (walls[cell] == 0) {
    const u32 share = (x - floorf(x)) * 256;
    atomicAdd(&grid[cell], 256 - share);
    atomicAdd(&grid[cell + 1], share);
  }
}

void time_deposit_charge(Bench& bench) {
  const int n = size(1 << 24, 5000);
  u32 width = 500;
  const float2* particles = bench.tabulate<float2>(n, [] __device__(int i) {
    return float2{fmaf(unit(1, i), 600, -50), fmaf(unit(2, i), 600, -50)};
  });
  const u8* walls = bench.tabulate<u8>(width * width, [] __device__(int i) { return below(3, i, 4) == 0; });
  u32* grid = bench.allocate<u32>(width * width);
  const auto deposit = [=] __device__(float2 particle) { deposit_charge(particle, walls, width, grid); };
  bench.for_each(particles, n, deposit, grid, width * width, 0);
}

__device__ void relax_edges(int vertex, Table<u32> starts, Table<uint2> edges, Table<u32> distances,
                            u32* __restrict__ next) {
  const u32 distance = distances[vertex];
  if (distance == UNREACHED) return;
  for (u32 edge = starts[vertex], end = starts[vertex + 1]; edge < end; ++edge) {
    const auto [target, length] = edges[edge];
    if (distance + length < distances[target]) atomicMin(&next[target], distance + length);
  }
}

void time_relax_edges(Bench& bench) {
  const int n = size(1 << 21, 5000);
  int len;
  const u32* starts = bench.starts(n, 16, len);
  const uint2* edges =
      bench.tabulate<uint2>(len, [=] __device__(int i) { return uint2{below(1, i, n), below(2, i, 100)}; });
  const u32* distances =
      bench.tabulate<u32>(n, [] __device__(int i) { return below(3, i, 4) == 0 ? UNREACHED : below(4, i, 1000); });
  u32* next = bench.allocate<u32>(n);
  const auto relax = [=] __device__(int vertex) { relax_edges(vertex, starts, edges, distances, next); };
  bench.for_each(INDICES, n, relax, next, n, 0xFF);
}

#define PROGRAM(closure) {#closure, time_##closure}
const std::pair<const char*, void (*)(Bench&)> PROGRAMS[] = {
    PROGRAM(parse_integer),  PROGRAM(parse_decimal), PROGRAM(count_tokens),    PROGRAM(sum_varints),
    PROGRAM(find_word),      PROGRAM(run_automaton), PROGRAM(hash_word),       PROGRAM(score_forest),
    PROGRAM(stab_boxes),     PROGRAM(find_root),     PROGRAM(longest_prefix),  PROGRAM(binary_search),
    PROGRAM(probe_slots),    PROGRAM(probe_buckets), PROGRAM(test_bloom),      PROGRAM(intersect_lists),
    PROGRAM(star_join),      PROGRAM(collatz_steps), PROGRAM(gcd),             PROGRAM(digit_sum),
    PROGRAM(escape_time),    PROGRAM(dot_rows),      PROGRAM(dot_bf16),        PROGRAM(dot_sparse),
    PROGRAM(nearest_centre), PROGRAM(sample_image),  PROGRAM(march_ray),       PROGRAM(first_peak),
    PROGRAM(deposit_charge), PROGRAM(relax_edges),
};

int main(int count, char** arguments) {
  const std::vector<std::string> words(arguments + 1, arguments + count);
  u64* pinned;
  CHECK(cudaMallocHost(&pinned, sizeof *pinned));
  for (const auto& [closure, run] : PROGRAMS) {
    Bench bench{closure, words, pinned};
    if (bench.is_wanted()) run(bench);
  }
}
