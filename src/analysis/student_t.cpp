#include "analysis/student_t.hpp"

#include <boost/math/distributions/students_t.hpp>

namespace gpuwhy {

double student_t(std::size_t degrees, double confidence) {
  using namespace boost::math;
  using InDoubles = policies::policy<policies::promote_double<false>>;
  return quantile(students_t_distribution<double, InDoubles>{double(degrees)},
                  (1 + confidence) / 2);
}

}  // namespace gpuwhy
