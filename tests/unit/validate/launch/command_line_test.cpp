#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "base/text.h"
#include "validate/launch/jobs.h"
#include "validate/launch/launcher.h"

namespace jobgate::test {
namespace {

// Commands with " ; " between them, and ? where a variable starts. "unknown" for a script that is not plain.
std::string Outline(std::string_view script) {
  const auto commands = launch::SplitScript(script, 0);
  if (!commands) return "unknown";
  Strings lines;
  for (const launch::Command& command : *commands) {
    Strings words;
    for (const launch::Word& word : command) words.push_back(word.text + (word.literal ? "" : "?"));
    lines.push_back(Join(words, ","));
  }
  return Join(lines, " ; ");
}

TEST(Shell, SplitsAPlainScriptAndNoOther) {
  const std::pair<const char*, const char*> cases[] = {
      {"a b&&c;d\ne|f", "a,b ; c ; d ; e ; f"},
      {"a \\\n  'b c' \"d\\\"e\" f\\ g", "a,b c,d\"e,f g"},
      {"# a b\nc d#e # f", "c,d#e"},
      {"a --n=$N \"${M:-1 2}\" $(b (c) d) `e f` '$G' '$(H)'", "a,--n=?,?,?,?,$G,?"},
      {"a >log 2>&1 b &>>all < in", "a,b"},
      {"a || exit 1", "a ; exit,1"},
      {"a || b", "unknown"},
      {"if a; then b; fi", "unknown"},
      {"[ -f a ] && b", "unknown"},
      {"f() { a; }", "unknown"},
      {"cat <<EOF\ntorchrun\nEOF", "unknown"},
      {"a 'b", "unknown"},
      {"a $(b", "unknown"},
  };
  for (const auto& [script, outline] : cases) EXPECT_EQ(Outline(script), outline) << script;
}

// "NODES PROCESSES TOTAL", with - for each that is not known.
std::string SizesIn(std::string_view line) {
  const auto launcher =
      launch::ReadLauncher(launch::SplitScript(line, 0).value_or(std::vector<launch::Command>()).at(0));
  if (!launcher) return "none";
  Strings sizes;
  for (const auto* setting : {&launcher->nodes, &launcher->processes, &launcher->total_processes}) {
    sizes.emplace_back(setting->text().empty() ? "-" : setting->text());
  }
  return Join(sizes, " ");
}

TEST(Launcher, ReadsItsOwnFlagsInEachSpelling) {
  const std::pair<const char*, const char*> cases[] = {
      {"torchrun --nnodes 2 --nproc_per_node=8 a.py", "2 8 -"},
      {"/opt/bin/torchrun --nnodes=1:4 --nproc-per-node 8 -m pkg --nnodes=9", "1:4 8 -"},
      {"torchrun --nnode=2 --nproc 8 a.py", "2 8 -"},
      {"torchrun --tee 3 --standalone --nnodes=2 --nnodes=3 a.py", "3 - -"},
      {"torchrun a.py --nnodes=2", "- - -"},
      {"torchrun --nnodes=$N --nproc-per-node \"$G\" a.py", "- - -"},
      {"torchrun $FLAGS --nnodes=2", "- - -"},
      {"python3.11 -u -m torch.distributed.run --nnodes=2 a.py", "2 - -"},
      {"python -m torch.distributed.launch --use_env --nproc_per_node 4 a.py", "- 4 -"},
      {"python a.py -m torch.distributed.run --nnodes=2", "none"},
      {"accelerate launch --multi_gpu --num-machines 2 --mixed_precision bf16 --num_processes=16 a.py", "2 - 16"},
      {"accelerate config --num_machines 2", "none"},
      {"deepspeed --no_ssh --num_nodes 2 --num_gpus=8 a.py --num_gpus=1", "2 8 -"},
      {"mpirun --allow-run-as-root -mca pml ob1 -x A=b -bind-to none -np 16 -N 8 python a.py -n 3", "- 8 16"},
      {"mpiexec --unheard-of ./a -n 3", "- - -"},
      {"mpirun -np 2 ./a : -np 4 ./b", "none"},
  };
  for (const auto& [line, sizes] : cases) EXPECT_EQ(SizesIn(line), sizes) << line;
}

TEST(Launcher, NoCommandLineIsEverRefused) {
  const Strings pieces = {"torchrun",
                          "accelerate launch",
                          "deepspeed",
                          "mpirun",
                          "python -m",
                          "sh -c",
                          "--nnodes",
                          "--nnodes=",
                          "-np",
                          "--num_processes",
                          "--num_machines",
                          "--node_rank",
                          "--rdzv_endpoint=[",
                          "--standalone",
                          "0",
                          "2147483647",
                          "1:",
                          "-1",
                          "$(",
                          "'",
                          "\"",
                          "\\",
                          "-",
                          "--",
                          "=",
                          "&&",
                          "\n",
                          "export",
                          "RANK=1"};
  EXPECT_TRUE(rc::check([&] {
    const auto words = *rc::gen::container<Strings>(rc::gen::elementOf(pieces));
    Json pod = LaunchPod("resources: {limits: {nvidia.com/gpu: 2}}");
    const bool in_shell = *rc::gen::arbitrary<bool>();
    pod["spec"]["containers"][0]["command"] = in_shell ? Strings{"sh", "-c", Join(words, " ")} : words;
    RC_ASSERT(Gate().Create(in_shell ? PyTorchOf(pod) : MpiOf(pod)).decision == Decision::kAllow);
  }));
}

TEST(LaunchCommand, NeedsAShellForWhatOnlyAShellDoes) {
  const struct {
    const char* container;
    const char* fix;
  } cases[] = {
      {"command: [python a.py --epochs 3]", R"(write command: ["python", "a.py", "--epochs", "3"])"},
      {"command: ['cd /w && ./a']", R"(write command: ["sh", "-c", "cd /w && ./a"])"},
      {"command: [/usr/bin/python3 src/a.py]", R"(write command: ["/usr/bin/python3", "src/a.py"])"},
      {"command: [./a --token abcd1234]", "write a list with one item for each word"},
      {"command: [pip, install, x, '&&', python, a.py]",
       "write command: [sh, -c], and the whole line as the one item of args"},
      {"command: [python], args: [a.py --lr 0.1]", R"(write one item for each word: ["a.py", "--lr", "0.1"])"},
      {"command: [torchrun, --nnodes 4, a.py]", R"(write one item for each word: ["--nnodes", "4"])"},
      {"command: [python a.py, --fast]", R"(write one item for each word: ["python", "a.py"])"},
      {"command: ['cd /w && ./a'], args: [--fast]",
       "write command: [sh, -c], and this line with all the items after it as the one item of args"},
      {"command: ['source e && ./a']", R"(write command: ["bash", "-c", "source e && ./a"])"},
      {"command: [python], args: ['a.py && python b.py']",
       "write command: [sh, -c], and the program with this line after it as the one item of args"},
      {"command: [A=b, python, a.py]", "write command: [sh, -c], and the whole line as the one item of args"},
      {"command: [find, ., -exec, rm, '{}', ';']", ""},
      {"command: [bash, -c, python, a.py]", "join them into that one string"},
      {"command: [bash, python a.py]", "put an item -c before it"},
      {"command: [/opt/my tools/run]", ""},
      {"command: [bash, -euo, pipefail, -c, --], args: ['a && b']", ""},
      {"command: [sh, -c, 'exec python \"$@\"', --, a.py]", ""},
      {"command: [python, -c, 'import a; a.py  x']", ""},
      {"command: [python, a.py, --extra, --lr 0.1, '--name=a b']", ""},
      {"command: [/entrypoint.sh, a, '&&', b]", ""},
      {"args: [python a.py]", ""},
  };
  for (const auto& [container, fix] : cases) {
    Strings fixes;
    for (const Finding& finding : Gate().Create(JobSetOf(LaunchPod(container), 1)).findings)
      fixes.push_back(finding.fix);
    EXPECT_EQ(Join(fixes, "; "), fix) << container;
  }
}

}  // namespace
}  // namespace jobgate::test
