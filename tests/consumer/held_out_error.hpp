#pragma once

// Both units include all of foldwise, so a definition that is not inline fails to link.
#include <foldwise/foldwise.hpp>

double held_out_error(const foldwise::Dataset<foldwise::Regression>& data);
