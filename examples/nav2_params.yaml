# A velocity smoother at 0.5 m/s, and a collision monitor that keeps the footprint 1.2 s from anything seen.
velocity_smoother:
  ros__parameters:
    max_velocity: [0.5, 0.0, 2.0]
    min_velocity: [-0.5, 0.0, -2.0]
collision_monitor:
  ros__parameters:
    observation_sources: ["scan"]
    polygons: ["Approach"]
    Approach:
      type: "polygon"
      action_type: "approach"
      footprint_topic: "/local_costmap/published_footprint"
      time_before_collision: 1.2
      min_points: 6
