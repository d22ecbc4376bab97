// Simulates a netlist of AND gates, flip-flops and RAMs 64 times at once, one in each bit of a
// word. Lane 0 has no fault and sets the pace. The others hold mutants, and drop out when their
// outputs differ, or they hear samples of their own.
// simulator.py writes the job to standard input, as lists in the order in which they are read here.
#include <algorithm>
#include <cstdint>
#include <iostream>
#include <map>
#include <random>
#include <vector>

using Lanes = uint64_t;
using Literal = uint32_t;  // as in AIGER: twice the node's number, and 1 more if inverted

template <class T = Literal> std::vector<T> read_list() {
  int64_t bytes = 0;
  std::cin.read(reinterpret_cast<char *>(&bytes), sizeof bytes);
  std::vector<T> list(bytes / sizeof(T));
  std::cin.read(reinterpret_cast<char *>(list.data()), bytes);
  return list;
}

template <class T> void write_list(const std::vector<T> &list) {
  const int64_t bytes = list.size() * sizeof(T);
  std::cout.write(reinterpret_cast<const char *>(&bytes), sizeof bytes);
  std::cout.write(reinterpret_cast<const char *>(list.data()), bytes);
}

struct Gate { Literal out, a, b; };
struct Flop { Literal out, next; };
struct Watch { Literal output, when; };
struct Action { int64_t inputs, clocks, stall, until, ends; };  // see `Action` in simulator.py

std::vector<Lanes> nodes(read_list()[0]);
const auto gates = read_list<Gate>();
const auto flops = read_list<Flop>();
const auto inputs = read_list();  // the first is o_ready
const auto watches = read_list<Watch>();
const auto traced = read_list();  // o_valid, o_ready, rst, restart, o_last and the other fields
const auto mutant_bits = read_list(), mutants = read_list();
std::mt19937_64 dice;

Lanes value(Literal literal) { return nodes[literal / 2] ^ -Lanes(literal & 1); }
Lanes noise() { return -Lanes(dice() & 1); }
void blend(Lanes &old, Lanes fresh, Lanes lanes) { old ^= (old ^ fresh) & lanes; }

uint64_t word_in_lane(const std::vector<Literal> &bits, int lane) {
  uint64_t word = 0;
  for (size_t n = 0; n < bits.size(); n++) word |= (value(bits[n]) >> lane & 1) << n;
  return word;
}

// As a block RAM may, it starts with noise, and gives noise if a word is read as it is written.
struct Ram {
  std::vector<Literal> read = read_list(), read_address = read_list(), read_data = read_list();
  std::vector<Literal> write = read_list(), write_address = read_list(), write_data = read_list();
  size_t width = read_data.size();
  std::vector<Lanes> cells{std::vector<Lanes>(width << read_address.size())};
  std::vector<Lanes> output{std::vector<Lanes>(width)};

  // Calls `access` for each bit of each word that some of the `enabled` lanes address.
  template <class F> void each_bit(Lanes enabled, const std::vector<Literal> &bits, F access) {
    while (enabled) {
      const size_t address = word_in_lane(bits, __builtin_ctzll(enabled));
      Lanes same = enabled;
      for (size_t n = 0; n < bits.size(); n++) same &= value(bits[n] ^ (~address >> n & 1));
      for (size_t n = 0; n < width; n++) access(cells[address * width + n], n, same);
      enabled &= ~same;
    }
  }

  void clock(Lanes alive) {
    Lanes reading = value(read[0]) & alive, writing = 0;
    for (Literal enable : write) writing |= value(enable) & alive;
    Lanes colliding = reading & writing;
    for (size_t n = 0; n < read_address.size(); n++)
      colliding &= ~(value(read_address[n]) ^ value(write_address[n]));
    each_bit(reading, read_address, [&](Lanes &cell, size_t n, Lanes lanes) {
      blend(output[n], cell, lanes);
    });
    for (size_t n = 0; colliding && n < width; n++) blend(output[n], noise(), colliding);
    each_bit(writing, write_address, [&](Lanes &cell, size_t n, Lanes lanes) {
      blend(cell, value(write_data[n]), lanes & value(write[n]));
    });
  }
};
std::vector<Ram> rams(read_list()[0]);
const auto actions = read_list<Action>();

// For each action and input, the lanes in which it differs from lane 0. Empty if none ever does.
const auto deviations = read_list<Lanes>();
const auto marks = read_list();  // the actions before which activity is reported

// Summed over all lanes since power-up. `high` leaves out the time of the node's present value.
struct Activity { int64_t toggles, high; };
std::vector<Activity> activity(nodes.size());
int64_t now = 0;

// Gates, and then flip-flops, are taken in blocks. One is passed over unless an operand changed.
constexpr size_t BLOCK = 32;
const size_t gate_blocks = (gates.size() + BLOCK - 1) / BLOCK;
std::vector<uint32_t> stale(gate_blocks + (flops.size() + BLOCK - 1) / BLOCK, 1);
struct Reader { uint32_t block, operands; };  // a bit for each gate of the block that it reads
std::vector<std::vector<Reader>> block_readers(gate_blocks);
std::vector<std::vector<uint32_t>> node_readers(nodes.size());

void find_readers() {
  const auto add = [](Literal operand, uint32_t block) {
    auto &blocks = node_readers[operand / 2];
    if (blocks.empty() || blocks.back() != block) blocks.push_back(block);
  };
  for (size_t n = 0; n < gates.size(); n++) add(gates[n].a, n / BLOCK), add(gates[n].b, n / BLOCK);
  for (size_t n = 0; n < flops.size(); n++) add(flops[n].next, gate_blocks + n / BLOCK);
  std::vector<std::map<uint32_t, uint32_t>> operands(gate_blocks);
  for (size_t n = 0; n < gates.size(); n++)
    for (uint32_t block : node_readers[gates[n].out / 2])
      if (block != n / BLOCK) operands[n / BLOCK][block] |= 1u << n % BLOCK;
  for (size_t block = 0; block < gate_blocks; block++)
    for (auto reader : operands[block]) block_readers[block].push_back({reader.first, reader.second});
}

// Returns whether the node changed.
inline bool assign(Literal out, Lanes fresh) {
  const Lanes toggled = nodes[out / 2] ^ fresh;
  nodes[out / 2] = fresh;
  if (!marks.empty()) {
    const int toggles = __builtin_popcountll(toggled), rises = __builtin_popcountll(toggled & fresh);
    activity[out / 2].toggles += toggles;
    activity[out / 2].high += (toggles - 2 * rises) * now;
  }
  return toggled;
}

// For a node that is no gate.
void drive(Literal out, Lanes fresh) {
  if (nodes[out / 2] == fresh) return;
  assign(out, fresh);
  for (uint32_t block : node_readers[out / 2]) stale[block] = 1;
}

// Afterwards each node has its value for this clock.
void settle(int64_t bits, size_t action) {
  for (size_t n = 0; n < inputs.size(); n++) {
    const Lanes deviation = deviations.empty() ? 0 : deviations[action * inputs.size() + n];
    drive(inputs[n], -Lanes(bits >> n & 1) ^ deviation);
  }
  for (size_t block = 0; block < gate_blocks; block++) {
    if (!stale[block]) continue;
    const Gate *gate = &gates[block * BLOCK];
    const size_t count = std::min(BLOCK, gates.size() - block * BLOCK);
    uint32_t changed = stale[block] = 0;
    for (size_t n = 0; n < count; n++)
      changed |= uint32_t(assign(gate[n].out, value(gate[n].a) & value(gate[n].b))) << n;
    if (changed)
      for (Reader reader : block_readers[block]) stale[reader.block] |= changed & reader.operands;
  }
}

// For each flip-flop, the lanes in which it ever differed from lane 0.
std::vector<Lanes> disturbed(flops.size());

void clock_edge(Lanes alive) {
  static std::vector<std::pair<Literal, Lanes>> updates;
  updates.clear();
  for (Ram &ram : rams) ram.clock(alive);
  for (size_t block = gate_blocks; block < stale.size(); block++) {
    if (!stale[block]) continue;
    stale[block] = 0;
    const size_t first = (block - gate_blocks) * BLOCK;
    for (size_t n = first; n < std::min(first + BLOCK, flops.size()); n++) {
      const Lanes next = value(flops[n].next);
      disturbed[n] |= next ^ -(next & 1);
      updates.emplace_back(flops[n].out, next);
    }
  }
  now++;
  for (auto update : updates) drive(update.first, update.second);
  for (Ram &ram : rams)
    for (size_t n = 0; n < ram.width; n++) drive(ram.read_data[n], ram.output[n]);
}

// Writes four lists. The first has the action, the lane and its `traced` bits for each clock that
// offers a word or follows one that was not taken. Lanes of mutants are left out. The second has,
// at each mark, the toggles of every node and its clocks at 1. Then come the surviving lanes,
// and `disturbed`.
int main() {
  find_readers();
  for (Ram &ram : rams)
    for (Lanes &cell : ram.cells) cell = noise();
  for (size_t lane = 0; lane < mutants.size(); lane++)
    for (size_t n = 0; n < mutant_bits.size(); n++)
      nodes[mutant_bits[n] / 2] |= Lanes(mutants[lane] >> n & 1) << lane;

  const Lanes followed = deviations.empty() ? 1 : ~Lanes(0);
  Lanes alive = ~Lanes(0) >> (64 - mutants.size()), waiting = 0;
  std::vector<uint64_t> trace;
  std::vector<Activity> reports;
  int64_t ends = 0;
  for (size_t number = 0; number < actions.size(); number++) {
    const Action &action = actions[number];
    if (std::count(marks.begin(), marks.end(), number))
      for (size_t n = 0; n < nodes.size(); n++)
        reports.push_back({activity[n].toggles, activity[n].high + __builtin_popcountll(nodes[n]) * now});
    bool done = false;
    for (int64_t clock = 0; clock < action.clocks && !done; clock++) {
      settle(action.inputs | (int64_t(dice() % 256) >= action.stall), number);
      if (alive > 1)
        for (Watch watch : watches)
          if (value(watch.when) & 1) alive &= value(watch.output) ^ ((value(watch.output) & 1) - 1);

      const Lanes valid = value(traced[0]), ready = value(traced[1]), last = value(traced[4]);
      for (Lanes lanes = (valid | waiting) & followed; lanes; lanes &= lanes - 1) {
        const unsigned lane = __builtin_ctzll(lanes);
        trace.insert(trace.end(), {number, lane, word_in_lane(traced, lane)});
      }
      waiting = valid & ~ready;
      const bool reset = (value(traced[2]) | value(traced[3])) & 1;
      ends = reset ? 0 : ends + (valid & ready & last & 1);
      done = value(action.until) & 1 && ends >= action.ends;
      clock_edge(alive | followed);
    }
    if (action.until && !done) break;  // lane 0 hangs, which its trace will show
  }
  write_list(trace), write_list(reports), write_list(std::vector<Lanes>{alive});
  write_list(disturbed);
}
