#pragma once

#include <stdexcept>

namespace gpuwhy {

/// The base of everything that gpuwhy throws. The message names the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An argument, option or file that gpuwhy cannot accept.
class InputError : public Error {
 public:
  using Error::Error;
};

/// The NVIDIA driver is installed, but fails.
class DriverError : public Error {
 public:
  using Error::Error;
};

}  // namespace gpuwhy
