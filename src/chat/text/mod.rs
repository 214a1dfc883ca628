#[derive(Clone, Debug, Default)]
pub struct Text;
