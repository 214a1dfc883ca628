mod examples;
mod properties;
mod screen;
