#include "tools/lsp/Server.h"

#include "schedules/BuiltIn.h"
#include "support/Version.h"
#include "tools/cli/Isolation.h"
#include "tools/driver/Registration.h"
#include "tools/lsp/Answers.h"
#include "tools/lsp/Upstream.h"

#include "llvm/Support/LSP/Transport.h"

#include <unistd.h>

using namespace llvm::lsp;
namespace json = llvm::json;

namespace heddle::lsp {
namespace {

constexpr std::chrono::seconds kTimeLimit(30);

/// What `work` returns in a child process, unless that crashes or hangs.
std::optional<json::Value> isolate(llvm::function_ref<json::Value()> work) {
  runtime::Outcome outcome = runtime::runIsolated(
      kTimeLimit, [&] { return llvm::formatv("{0}", work()).str(); });
  if (outcome.status != runtime::kSuccess)
    return std::nullopt;
  return llvm::expectedToOptional(json::parse(outcome.text));
}

/// The parameters of a request about a document, and perhaps a place in it.
struct Question {
  json::Value all = nullptr;
  TextDocumentIdentifier document;
  Position position;
};

bool fromJSON(const json::Value &value, Question &question, json::Path path) {
  question.all = value;
  json::ObjectMapper mapper(value, path);
  return mapper && mapper.map("textDocument", question.document) &&
         mapper.mapOptional("position", question.position);
}

class Server {
public:
  Server(JSONTransport &transport, llvm::ArrayRef<std::string> paths);

  int run();

private:
  void initialize(const NoParams &, Callback<json::Value> reply);
  void shutDown(const NoParams &, Callback<std::nullptr_t> reply) {
    isShutDown = true;
    reply(nullptr);
  }
  void ignore(const NoParams &) {}

  void open(const DidOpenTextDocumentParams &params);
  void change(const DidChangeTextDocumentParams &params);
  void close(const DidCloseTextDocumentParams &params);
  void publish(const URIForFile &uri, int64_t version);

  /// Asks `Own`, if there is one, and MLIR's server if that returns null.
  template <const llvm::StringLiteral &Method, auto Own = nullptr>
  void answer(const Question &question, Callback<json::Value> reply);
  template <const llvm::StringLiteral &Method, auto Own = nullptr>
  void addMethod() {
    handler.method(Method, this, &Server::answer<Method, Own>);
  }

  JSONTransport &transport;
  MessageHandler handler;
  mlir::MLIRContext context;
  interpreter::Libraries libraries;
  std::map<URIForFile, std::string> texts;
  bool isShutDown = false;
};

constexpr llvm::StringLiteral kHover = "textDocument/hover",
                              kCompletion = "textDocument/completion",
                              kDefinition = "textDocument/definition",
                              kReferences = "textDocument/references",
                              kSymbols = "textDocument/documentSymbol";

Server::Server(JSONTransport &transport, llvm::ArrayRef<std::string> paths)
    : transport(transport), handler(transport),
      context(driver::createRegistry(),
              mlir::MLIRContext::Threading::DISABLED) {
  context.printOpOnDiagnostic(false);
  context.loadDialect<mlir::transform::TransformDialect>();
  libraries.paths = llvm::to_vector(paths);
  for (const schedules::File &file : schedules::getLibrary())
    libraries.builtIn.emplace_back(file.text, file.path);
  // An editor's name for a file that was never saved.
  URIForFile::registerSupportedScheme("untitled");

  handler.method("initialize", this, &Server::initialize);
  handler.method("shutdown", this, &Server::shutDown);
  handler.notification("initialized", this, &Server::ignore);
  handler.notification("textDocument/didOpen", this, &Server::open);
  handler.notification("textDocument/didChange", this, &Server::change);
  handler.notification("textDocument/didClose", this, &Server::close);
  addMethod<kHover, describeName>();
  addMethod<kCompletion, completeName>();
  addMethod<kDefinition>();
  addMethod<kReferences>();
  addMethod<kSymbols>();
}

int Server::run() {
  if (llvm::Error error = transport.run(handler)) {
    Logger::error("{0}", toString(std::move(error)));
    return runtime::kFailure;
  }
  return isShutDown ? runtime::kSuccess : runtime::kFailure;
}

void Server::initialize(const NoParams &, Callback<json::Value> reply) {
  reply(json::Object{
      {"serverInfo",
       json::Object{{"name", "heddle-lsp"}, {"version", kVersion}}},
      {"capabilities",
       json::Object{
           {"textDocumentSync",
            json::Object{{"openClose", true},
                         {"change", int(TextDocumentSyncKind::Full)}}},
           {"completionProvider",
            json::Object{{"triggerCharacters", {".", "%", "@", "!", "#"}}}},
           {"hoverProvider", true},
           {"definitionProvider", true},
           {"referencesProvider", true},
           {"documentSymbolProvider", true}}}});
}

void Server::open(const DidOpenTextDocumentParams &params) {
  texts[params.textDocument.uri] = params.textDocument.text;
  publish(params.textDocument.uri, params.textDocument.version);
}

void Server::change(const DidChangeTextDocumentParams &params) {
  const URIForFile &uri = params.textDocument.uri;
  if (texts.contains(uri) && succeeded(TextDocumentContentChangeEvent::applyTo(
                                 params.contentChanges, texts[uri])))
    publish(uri, params.textDocument.version);
}

void Server::close(const DidCloseTextDocumentParams &params) {
  texts.erase(params.textDocument.uri);
  transport.notify("textDocument/publishDiagnostics",
                   json::Object{{"uri", params.textDocument.uri},
                                {"diagnostics", json::Array()}});
}

void Server::publish(const URIForFile &uri, int64_t version) {
  Diagnostic fault;
  fault.severity = DiagnosticSeverity::Error;
  fault.message = "internal error: checking this file crashed or took too "
                  "long; 'heddle apply' may tell more";
  json::Value diagnostics =
      isolate([&] {
        return diagnose({uri, texts[uri], libraries, context});
      }).value_or(json::Array{fault});
  transport.notify("textDocument/publishDiagnostics",
                   json::Object{{"uri", uri},
                                {"version", version},
                                {"diagnostics", std::move(diagnostics)}});
}

template <const llvm::StringLiteral &Method, auto Own>
void Server::answer(const Question &question, Callback<json::Value> reply) {
  auto text = texts.find(question.document.uri);
  if (text == texts.end())
    return reply(nullptr);
  Document document = {text->first, text->second, libraries, context};
  reply(isolate([&] {
          if constexpr (!std::is_null_pointer_v<decltype(Own)>)
            if (json::Value own = Own(document, question.position);
                !own.getAsNull())
              return own;
          return askUpstream(document, Method, question.all);
        }).value_or(nullptr));
}

} // namespace

int serve(llvm::ArrayRef<std::string> libraries) {
  // The children need `stdin` with nothing in its buffer, and whatever they
  // print must not reach the editor as a message.
  std::FILE *in = fdopen(dup(STDIN_FILENO), "rb");
  llvm::raw_fd_ostream out(dup(STDOUT_FILENO), /*shouldClose=*/true);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  JSONTransport transport(in, out);
  return Server(transport, libraries).run();
}

} // namespace heddle::lsp
