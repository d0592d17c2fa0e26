//! What the operator lets the applications of one AppProject read.

use std::str::FromStr;

use crate::live::Grant;
use crate::yaml::glob_matches;

/// `PROJECT=NAMESPACE[/KIND[/NAME]]`
#[derive(Clone, Debug)]
pub struct ProjectGrant {
    project: String,
    grant: Grant,
}

impl FromStr for ProjectGrant {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (project, grant) = text
            .trim()
            .split_once('=')
            .filter(|(project, _)| !project.is_empty())
            .ok_or("write PROJECT=NAMESPACE[/KIND[/NAME]]")?;
        Ok(Self { project: project.to_owned(), grant: grant.parse()? })
    }
}

impl ProjectGrant {
    pub fn to(&self, project: &str) -> Option<Grant> {
        glob_matches(&self.project, project).then(|| self.grant.clone())
    }
}
