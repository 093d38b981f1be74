#pragma once

#include "generator/config/logs/arguments.hpp"
#include "generator/config/problem_fields.hpp"

namespace gemmsmith::config {

/// An argument's value as our YAML would have it.
std::string_view our_word(Field field, std::string_view text);

/// Adds the terms that hipBLASLt spreads over several arguments, and C's type, to fields that have the others.
void read_combined_terms(const Arguments& arguments, const GemmTypes& types, Fp8Encoding plain_fp8,
                         ProblemFields& fields);

}  // namespace gemmsmith::config
