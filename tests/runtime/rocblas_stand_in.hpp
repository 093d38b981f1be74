#pragma once

struct StandInHandle {
  /// The status of a call that reached the stand-in.
  static constexpr int kForwarded = 77;

  void* stream = nullptr;
  int pointer_mode = 0;
  int math_mode = 0;
  bool is_size_query = false;
  unsigned forwarded_flags = 0;
};
