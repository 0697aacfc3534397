#include "cql/lexer.h"

#include <utility>

#include <tao/pegtl.hpp>

#include "base/text.h"

namespace faultline::cql {
namespace {

namespace lexer_rules {

using namespace tao::pegtl;

using Digits = plus<digit>;
using OptionalMinus = opt<one<'-'>>;
template <char Quote>
using QuotedText = seq<one<Quote>, star<sor<two<Quote>, not_one<Quote>>>, one<Quote>>;
template <unsigned Count>
using HexDigits = rep<Count, xdigit>;
using Exponent = seq<one<'e', 'E'>, opt<one<'+', '-'>>, Digits>;
using DurationUnit = sor<istring<'m', 'o'>, istring<'m', 's'>, istring<'u', 's'>, istring<'n', 's'>,
                         string<'\xC2', '\xB5', 's'>,
                         one<'y', 'Y', 'w', 'W', 'd', 'D', 'h', 'H', 'm', 'M', 's', 'S'>>;
template <char Separator>
using DigitTriple = seq<Digits, one<Separator>, Digits, one<Separator>, Digits>;
template <char... Units>
using DurationComponents = star<Digits, one<Units...>>;
using IsoDuration = seq<one<'P'>, at<sor<digit, one<'T'>>>,
                        sor<seq<DigitTriple<'-'>, one<'T'>, DigitTriple<':'>>,
                            seq<DurationComponents<'Y', 'M', 'W', 'D'>,
                                opt<one<'T'>, at<digit>, DurationComponents<'H', 'M', 'S'>>>>,
                        not_at<identifier_other>>;

template <LexemeKind Kind, class Rule>
struct LexemeRule : seq<Rule> {};

struct Comment : sor<seq<sor<two<'-'>, two<'/'>>, star<not_one<'\r', '\n'>>>,
                     seq<string<'/', '*'>, until<string<'*', '/'>>>> {};

struct AnyLexeme
    : sor<LexemeRule<LexemeKind::uuid,
                     seq<HexDigits<8>, rep<3, one<'-'>, HexDigits<4>>, one<'-'>, HexDigits<12>>>,
          LexemeRule<LexemeKind::blob, seq<istring<'0', 'x'>, star<xdigit>>>,
          LexemeRule<LexemeKind::duration,
                     seq<OptionalMinus, sor<plus<Digits, DurationUnit>, IsoDuration>>>,
          LexemeRule<
              LexemeKind::floating,
              seq<OptionalMinus, Digits,
                  sor<seq<one<'.'>, not_at<one<'.'>>, star<digit>, opt<Exponent>>, Exponent>>>,
          LexemeRule<LexemeKind::integer, seq<OptionalMinus, Digits>>,
          LexemeRule<LexemeKind::word, seq<alpha, star<identifier_other>>>,
          LexemeRule<LexemeKind::quoted_name, QuotedText<'"'>>,
          LexemeRule<LexemeKind::string, sor<QuotedText<'\''>, seq<two<'$'>, until<two<'$'>>>>>,
          LexemeRule<LexemeKind::symbol, sor<seq<one<'<', '>', '!', '+', '-'>, one<'='>>, two<'.'>,
                                             seq<one<'/'>, not_at<one<'*'>>>,
                                             one<'(', ')', '[', ']', '{', '}', ',', ';', ':', '.',
                                                 '?', '=', '<', '>', '+', '-', '*', '%'>>>> {};

using UnclosedText = seq<sor<one<'\'', '"'>, two<'$'>, string<'/', '*'>>, star<any>>;

struct NextLexeme
    : seq<star<sor<plus<space>, Comment>>,
          opt<sor<AnyLexeme, LexemeRule<LexemeKind::invalid, sor<UnclosedText, any>>>>> {};

}  // namespace lexer_rules

std::string unquote_text(std::string_view quoted) {
  if (quoted[0] == '$') return std::string(quoted.substr(2, quoted.size() - 4));
  std::string text;
  for (std::size_t i = 1; i + 1 < quoted.size(); ++i) {
    text += quoted[i];
    if (quoted[i] == quoted[0]) ++i;
  }
  return text;
}

template <class Rule>
struct StoreLexemeAction {};

template <LexemeKind Kind, class Rule>
struct StoreLexemeAction<lexer_rules::LexemeRule<Kind, Rule>> {
  template <class Input>
  static void apply(const Input& in, std::string_view input, Lexeme& lexeme) {
    const std::string_view source = in.string_view();
    lexeme.kind = Kind;
    lexeme.offset = static_cast<std::size_t>(source.data() - input.data());
    lexeme.length = source.size();
    if constexpr (Kind == LexemeKind::string || Kind == LexemeKind::quoted_name) {
      lexeme.text = unquote_text(source);
    } else if constexpr (Kind == LexemeKind::word) {
      lexeme.text = to_lower(source);
    } else {
      lexeme.text = source;
    }
  }
};

}  // namespace

Lexeme read_lexeme(std::string_view input, std::size_t offset) {
  namespace pegtl = tao::pegtl;
  pegtl::memory_input<pegtl::tracking_mode::lazy, pegtl::eol::lf_crlf, const char*> in(
      input.substr(offset), "");
  Lexeme lexeme{.offset = input.size()};
  pegtl::parse<lexer_rules::NextLexeme, StoreLexemeAction>(in, input, lexeme);
  return lexeme;
}

std::vector<Lexeme> tokenize_cql(std::string_view input) {
  std::vector<Lexeme> lexemes;
  Lexeme lexeme = read_lexeme(input, 0);
  while (lexeme.kind != LexemeKind::end) {
    const std::size_t next_offset = lexeme.offset + lexeme.length;
    lexemes.push_back(std::move(lexeme));
    lexeme = read_lexeme(input, next_offset);
  }
  return lexemes;
}

}  // namespace faultline::cql
