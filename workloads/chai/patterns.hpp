#pragma once

#include "yoke/workloads/chai/problem.hpp"

namespace yoke::chai {

Description bezier();
Description canny();
Description histogram();
Description histogram_bins();
Description pad();
Description ransac();
Description compact();
Description transpose();
Description ransac_tasks();
Description task_queue();
Description frame_queue();
Description bfs();
Description sssp();
Description canny_pipeline();

}  // namespace yoke::chai
