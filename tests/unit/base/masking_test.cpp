#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "base/credentials.h"
#include "base/text.h"
#include "document/known_credentials.h"
#include "support/judge.h"

namespace jobgate::test {
namespace {

TEST(Masking, HidesWhatAFormOrANameShowsToBeACredential) {
  const std::pair<std::string_view, std::string_view> kCases[] = {
      {"https://bob:hunter2@registry.example.com/a:1", "https://bob:***@registry.example.com/a:1"},
      {"bob:hunter2@registry.example.com/a:1", "bob:***@registry.example.com/a:1"},
      {"redis://:p@ss@redis:6379/0 and more", "redis://:***@redis:6379/0 and more"},
      {"s3://AKID:ab/cd+ef@bucket/x", "s3://AKID:***@bucket/x"},
      {"https://0a1b2c3d4e5f6a7b@git.example.com/a", "https://***@git.example.com/a"},
      {"https://a.example.com/b?sig=0a1b2c3d4e5f6a7b", "https://a.example.com/b?sig=***"},
      {"a.py --wandb-key abc --lr 1", "a.py --wandb-key *** --lr 1"},
      {"a.py --hf_token=abc; ls", "a.py --hf_token=***; ls"},
      {"a.py --api-key \\\n  abc", "a.py --api-key \\\n  ***"},
      {"a.py --password 'two words' b", "a.py --password '***' b"},
      {"Command '['a.py', '--api-key', 'abc']' failed", "Command '['a.py', '--api-key', '***']' failed"},
      {"- --token\n- abc\n- --lr", "- --token\n- ***\n- --lr"},
      {"+ export WANDB_API_KEY=abc\nnext", "+ export WANDB_API_KEY=***\nnext"},
      {R"(one\nHF_TOKEN=abc)", R"(one\nHF_TOKEN=***)"},
      {"DB_PASS=abc SECRET_KEY_BASE=0a1b2c3d4e5f6a7b", "DB_PASS=*** SECRET_KEY_BASE=***"},
      {"OPENAI_KEY=0a1b2c3d4e5f6a7b", "OPENAI_KEY=***"},
      {"wandb login 0123456789abcdef0123456789abcdef01234567; ls", "wandb login ***; ls"},
      {"wandb.login(key='0123456789abcdef0123')", "wandb.login(key='***')"},
      {"docker login -u bob -p abc example.com", "docker login -u bob -p *** example.com"},
      {"curl -u bob:abc example.com", "curl -u bob:*** example.com"},
      {"curl -H 'Authorization: Bearer abc' x", "curl -H 'Authorization: Bearer ***' x"},
      {R"({"password": "abc", "user": "bob"})", R"({"password": "***", "user": "bob"})"},
      {R"({\"apiKey\":\"abc\"})", R"({\"apiKey\":\"***\"})"},
      {"{name: DB_PASSWORD, value: abc}", "{name: DB_PASSWORD, value: ***}"},
      {"- name: HF_TOKEN\n  value: abc", "- name: HF_TOKEN\n  value: ***"},
      {"Invalid user token hf_AbCdEfGhIjKlMnOpQrStUv!", "Invalid user token ***"},
      {"id AKIA0123456789ABCDEF was denied", "id *** was denied"},
      {"-----BEGIN RSA PRIVATE KEY-----\nabc\ndef\n-----END RSA PRIVATE KEY-----",
       "-----BEGIN RSA PRIVATE KEY-----\n***\n-----END RSA PRIVATE KEY-----"},
  };
  for (const auto& [text, masked] : kCases) {
    EXPECT_EQ(MaskCredentials(text), masked);
    EXPECT_EQ(MaskCredentials(masked), masked);
  }
}

TEST(Masking, LeavesOrdinaryTextAlone) {
  for (const std::string_view text : {R"(secret "hub-7f9c8d6b5a4e3f2a" not found)",
                                      "couldn't find key token in Secret speech/hub",
                                      "failed to fetch oauth token: unexpected status",
                                      "registry.example.com:5000/a:1@sha256:0a1b2c3d4e5f",
                                      "https://registry.example.com:5000/a@b",
                                      R"(User "oidc:alice@example.com" cannot list pods)",
                                      "--text-key content --eos-token </s> --max-tokens 100",
                                      "--use-auth-token --lr 0.1",
                                      "--api-key $WANDB_KEY",
                                      "--token ${TOKEN} --password /etc/password",
                                      "topologyKey: kubernetes.io/hostname",
                                      "key: nvidia.com/gpu",
                                      "automountServiceAccountToken: false",
                                      "secret: {secretName: hub}",
                                      "HF_HOME=/hf_datasets_cache_folder_1",
                                      "sk-learn-training-run-2026-01",
                                      "mkdir -p /data; docker run -u 1000:1000 a",
                                      "KeyError: 'labels'",
                                      "Missing key layer1.conv2d3x3weight",
                                      "--secret-name hub-7f9c8d6b5a4e3f2a"}) {
    EXPECT_EQ(MaskCredentials(text), text);
  }
}

TEST(Masking, MasksBeforeItCuts) {
  const std::string url = "https://bob:" + std::string(2000, 'x') + "@example.com/a";
  EXPECT_EQ(Quote(url), R"("https://bob:***@example.com/a")");
  EXPECT_EQ(Relayed("a\n" + url, 18), "a\\nhttps://bob:***@...");
}

TEST(Masking, KnowsAnObjectsCredentialsInAnyText) {
  const KnownCredentials known(Cells(Yaml(R"({env: [{name: HF_TOKEN, value: FirstCanary}, {name: LR, value: fast}],
      args: [--wandb-key, 123456789], redisPassword: {value: third-canary}, secret: volume-name,
      httpHeaders: [{name: Authorization, value: fourth-canary}], secretKeyRef: {name: hub-name, key: token}})")));
  EXPECT_EQ(known.Mask("FirstCanary, firstcanary, FirstCana..., 123456789, third-canary and fourth-canary"),
            "***, ***, ***..., ***, *** and ***");
  EXPECT_EQ(known.Mask("HF_TOKEN fast volume-name hub-name token"), "HF_TOKEN fast volume-name hub-name token");
  EXPECT_EQ(KnownCredentials(Cells(Yaml("password: 1234567\u00e9"))).Mask("a1234567\u00e8b"), "a***b");
}

TEST(Masking, PassesOverNoCredentialThatATextShows) {
  EXPECT_TRUE(rc::check([] {
    const auto letters = rc::gen::elementOf(std::string("aBc1-Z9 \n\x01\xC3\xA9"));
    const auto secret = *rc::gen::resize(20, rc::gen::container<std::string>(letters));
    const Json job = {{"env", {{{"name", "DB_PASSWORD"}, {"value", secret}}}}, {"args", {"--api-key", secret + "Q7"}}};
    const std::string shown = *rc::gen::element(secret, Printable(secret), Lower(Printable(secret)));
    const std::string text = "see " + shown.substr(0, *rc::gen::inRange<size_t>(0, 2 * shown.size() + 1));
    const std::string_view texts[] = {"another", text};
    RC_ASSERT(KnownCredentials::ShownIn(Cells(job), texts).Mask(text) == KnownCredentials(Cells(job)).Mask(text));
  }));
  const std::string_view texts[] = {"nothing of it"};
  EXPECT_TRUE(KnownCredentials::ShownIn(Cells(Yaml("password: FirstCanary")), texts).empty());
}

TEST(Masking, LeavesTheWordsThatACredentialSharesWithAMessage) {
  const KnownCredentials known(Cells(Yaml(R"({DB_PASSWORD: test, password: pytorch, MAX_NEW_TOKEN: 1024, API_KEY: ab12,
      WANDB_SECRET: training-wandb-credentials})")));
  const std::string text = "rename training to pytorch, and use 1024 GPUs of latest, not slab12";
  EXPECT_EQ(known.Mask(text), text);
  EXPECT_EQ(known.Mask("ab12 and training-wandb-credentials"), "*** and ***");
}

TEST(Masking, NoFindingRepeatsACredential) {
  for (const char* container :
       {"image: 'https://bob:CANARY-one@example.com/a:1'", "image: a:1, args: '--wandb-key CANARY-two'",
        "image: a:1, env: [{name: WANDB_API_KEY=CANARY-three}]", "image: a:1, env: [HF_TOKEN=CANARY-four]",
        "image: a:1, env: [{name: DB_PASSWORD, value: [CANARY-five]}]",
        "image: a:1, command: ['python a.py --token CANARY-six']", "image: a:1, HF_TOKEN=CANARY-seven: 1",
        "image: a:1, args: [--password, 9876543210]"}) {
    const Json job = With(Example("pytorchjob"), "/spec/pytorchReplicaSpecs/Worker/template/spec/containers/0",
                          fmt::format("{{name: pytorch, {}}}", container));
    const Verdict verdict = Gate().Create(job);
    EXPECT_FALSE(verdict.findings.empty()) << container;
    for (const Finding& finding : verdict.findings) {
      EXPECT_THAT(Lower(DescribeWithPath(finding)), testing::Not(testing::ContainsRegex("canary|98765")));
    }
  }
}

TEST(Masking, WarnsOfNoStandInAndNoDemoPassword) {
  EXPECT_TRUE(HoldsCredential("DB_PASSWORD", "correct-horse"));
  EXPECT_TRUE(HoldsCredential("DB", "postgres://bob:correct-horse@db/runs"));
  for (const char* value : {"password", "minioadmin", "<password>", "YOUR_PASSWORD", "CHANGE_ME"}) {
    EXPECT_FALSE(HoldsCredential("DB_PASSWORD", value)) << value;
    EXPECT_FALSE(HoldsCredential("DB", fmt::format("postgres://bob:{}@db/runs", value))) << value;
  }
}

}  // namespace
}  // namespace jobgate::test
